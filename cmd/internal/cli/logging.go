package cli

import (
	"io"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
)

// Logging is what --log-level and --log-format chose.
type Logging struct {
	Level  string
	Format string
}

// LoggingFlags adds --log-level and --log-format to flags.
func LoggingFlags(flags *pflag.FlagSet) *Logging {
	l := &Logging{Level: "info", Format: "text"}
	flags.Var(Choice(&l.Level, "trace", "debug", "info", "warn", "error", "off"), "log-level", "trace, debug, info, warn, error or off")
	flags.Var(Choice(&l.Format, "text", "json"), "log-format", "text or json")
	return l
}

// Logger returns a logger that writes to w.
func (l *Logging) Logger(name string, w io.Writer) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		Name:       name,
		Output:     w,
		Level:      hclog.LevelFromString(l.Level),
		JSONFormat: l.Format == "json",
	})
}
