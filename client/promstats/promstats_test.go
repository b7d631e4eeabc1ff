package promstats_test

import (
	"context"
	"math"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/client/promstats"
	"github.com/allot-ids/allot/server/servertest"
)

func TestSeriesFollowTheHandlesOfASequence(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := servertest.Start(t, "orders")
	c, err := client.New(cluster.Endpoints())
	must(err)
	defer c.Close(ctx)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(promstats.New(c))
	gather := func() map[string]float64 {
		families, err := registry.Gather()
		must(err)
		values := map[string]float64{}
		for _, family := range families {
			for _, m := range family.GetMetric() {
				name := m.GetLabel()[0].GetValue() + " " + strings.TrimPrefix(family.GetName(), "allot_client_")
				values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
		return values
	}
	want := func(name string, want float64) {
		t.Helper()
		if got, found := gather()["orders "+name]; got != want || !found {
			t.Errorf("%s is %v (found: %t), want %v", name, got, found, want)
		}
	}
	first, err := c.Sequence(ctx, "orders", client.WithRangeSize(100))
	must(err)
	second, err := c.Sequence(ctx, "orders", client.WithRangeSize(100))
	must(err)
	want("runway_seconds", math.Inf(1))

	must(first.Fill(ctx, make([]int64, 10)))
	must(second.Fill(ctx, make([]int64, 20)))
	want("ids_total", 30)
	want("ids_in_hand", 170)
	want("grants_total", 2)
	want("failing", 0)

	must(first.Close(ctx))
	want("ids_in_hand", 80)
	want("ids_total", 30)
	want("grants_total", 2)

	cluster.Stop()
	stalls := gather()["orders stalls_total"]
	must(second.Fill(ctx, make([]int64, 80)))
	stalled := make(chan struct{})
	go func() { _, _ = second.Next(ctx); close(stalled) }()
	for now := gather(); now["orders failing"] != 1 || now["orders stalls_total"] <= stalls; now = gather() {
		must(ctx.Err())
		time.Sleep(time.Millisecond)
	}
	want("ids_total", 110)
	want("ids_in_hand", 0)
	want("runway_seconds", 0)

	must(second.Close(ctx))
	<-stalled
	if left := gather(); len(left) > 0 {
		t.Errorf("closed handles left %v", left)
	}
}

func TestPackageClientLinksNoPrometheus(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "..").CombinedOutput()
	if err != nil || !strings.Contains(string(linked), "allot/client\n") || strings.Contains(string(linked), "prometheus") {
		t.Errorf("package client links (%v):\n%s", err, linked)
	}
}
