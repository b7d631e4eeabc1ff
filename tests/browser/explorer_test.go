package browser_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot-ids/allot/rangealloc"
)

const parts = "#fields output"

func TestExplorerDecodesPastedIDs(t *testing.T) {
	p, _ := openCluster(t, 1)
	p.choose("#layout", "preset:twitter")
	p.enter("#id", "1050118621198921728")
	p.shows(parts, "^2018-10-10T20:19:24.211Z 347 0$")
	p.shows("#bits .worker", "^0 1 0 1 0 1 1 0 1 1$")
	p.choose("#layout", "preset:discord")
	p.enter("#id", " 175928847299117063 ")
	p.shows(parts, "^2016-04-30T11:18:25.796Z 32 7$")

	for text, complaint := range map[string]string{"-1": "whole number", "12e3": "whole number", "9223372036854775808": "Too large", " ": "Paste an ID"} {
		p.enter("#id", text)
		p.shows("#id-error", complaint)
		p.shows(parts, "^$")
	}

	for _, id := range []int64{0, 1<<53 - 1, 1<<53 + 1, 6148914691236517205, math.MaxInt64} {
		p.enter("#id", fmt.Sprint(id))
		for name := range strings.FieldsSeq("default twitter discord js instagram sonyflake") {
			p.choose("#layout", "preset:"+name)
			layout, err := rangealloc.NamedLayout(name)
			must(t, err)
			if want, err := layout.Decode(id); err != nil {
				p.shows("#id-error", "Too large")
			} else {
				p.shows(parts, fmt.Sprintf("^%s %d %d$", want.Time.Format("2006-01-02T15:04:05.000Z"), want.Worker, want.Sequence))
			}
		}
	}
}

func TestEachSliderChangesOnlyItsOwnBits(t *testing.T) {
	p, _ := openCluster(t, 1)
	p.choose("#layout", "preset:twitter")
	id := int64(1050118621198921728)
	p.enter("#id", fmt.Sprint(id))
	for field, step := range map[string]int64{"time": 1 << 22, "worker": 1 << 12, "sequence": 1} {
		p.do(chromedp.Focus(chromedp.CSS("#"+field+"-slider")), chromedp.KeyEvent(kb.ArrowRight))
		id += step
		p.shows("#id", fmt.Sprintf("^%d$", id))
	}
	p.shows(parts, "^2018-10-10T20:19:24.212Z 348 1$")
}

func TestExplorerKnowsTheClustersOwnLayouts(t *testing.T) {
	p, c := openCluster(t, 1, "sequence create twitter --kind snowflake --bits 39,6,9 --tick 10ms --workers 37-37")
	id, err := c.Output(p.ctx, "next", "twitter")
	must(t, err)
	p.do(chromedp.Click(chromedp.CSS("[data-name=twitter] button")))
	p.shows("#layout, #fields label", "^sequence:twitter Time 39 bits Worker 6 bits Sequence 9 bits$")
	p.enter("#id", strings.TrimSpace(id))
	p.shows("#worker", "^37$")
}
