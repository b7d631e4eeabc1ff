package main

import (
	"bytes"
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 820
	labelWidth = 270
	longestBar = 420
	rowHeight  = 22
)

// drawChart gives each contest a panel of bars, on a linear scale of its own.
func drawChart(contests []*contest) []byte {
	var body bytes.Buffer
	y := 0
	for _, c := range contests {
		y += rowHeight + 10
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s (a second)</text>`+"\n", y, html.EscapeString(c.title))
		var fastest float64
		for _, name := range c.names {
			fastest = max(fastest, c.median(name).rate)
		}
		for _, name := range c.names {
			y += rowHeight
			rate, colour := c.median(name).rate, "#9aa4b1"
			if strings.HasPrefix(name, "allot") || strings.Contains(name, "sequence") {
				colour = "#2563eb"
			}
			length := max(int(rate/fastest*longestBar), 1)
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y, html.EscapeString(name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="15" fill="%s"/>`, labelWidth, y-12, length, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", labelWidth+length+6, y, thousands(rate))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2933">`+
		"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", chartWidth, y+rowHeight, &body)
}
