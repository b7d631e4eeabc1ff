package hcslog_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/allot-ids/allot/internal/hcslog"
)

func TestLevelsAndAttributesCarryOver(t *testing.T) {
	var output strings.Builder
	log := hcslog.New(hclog.New(&hclog.LoggerOptions{Output: &output, Level: hclog.Info, DisableTime: true}))
	log.Debug("hidden")
	log.Info("opened", "count", 3)
	log.With("sequence", "orders").WithGroup("sdk").Warn("delayed")
	log.Log(t.Context(), slog.LevelError+8, "failed")
	const want = "[INFO]  opened: count=3\n[WARN]  sdk: delayed: sequence=orders\n[ERROR] failed\n"
	if got := output.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
