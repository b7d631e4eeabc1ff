// Package transfer moves links in and out as CSV.
package transfer

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/allot-ids/allot/cmd/internal/sheet"
	"github.com/allot-ids/allot/cmd/internal/web"
	"github.com/allot-ids/allot/cmd/shortener/internal/link"
	"github.com/allot-ids/allot/cmd/shortener/internal/store"
)

const (
	codeColumn = iota
	urlColumn
	titleColumn
	redirectColumn
	ownerColumn
	createdColumn
	expiresColumn
	deletedColumn
)

// columns have the shortener's own header first, and then those of Shlink, YOURLS and Dub.
var columns = []sheet.Column{
	codeColumn:     {Headers: []string{"code", "shortCode", "keyword", "Short link", "shortUrl", "alias", "slug", "key"}},
	urlColumn:      {Headers: []string{"longUrl", "Destination URL", "url"}, Required: true},
	titleColumn:    {Headers: []string{"title"}},
	redirectColumn: {Headers: []string{"redirect"}},
	ownerColumn:    {Headers: []string{"owner"}},
	createdColumn:  {Headers: []string{"createdAt", "timestamp", "Creation date"}},
	expiresColumn:  {Headers: []string{"expiresAt", "validUntil"}},
	deletedColumn:  {Headers: []string{"deletedAt"}},
}

// Export writes every link. A deleted one has a row too, so that its code stays out of use.
func Export(ctx context.Context, from store.Store, to io.Writer) error {
	out := sheet.NewWriter(to)
	var header []string
	for _, column := range columns {
		header = append(header, column.Headers[0])
	}
	if err := out.Write(header...); err != nil {
		return err
	}
	if err := from.All(ctx, func(l link.Link) error {
		return out.Write(l.Code, l.URL, l.Title, strconv.Itoa(l.Redirect), l.Owner, l.CreatedAt.String(), l.ExpiresAt.String(), l.DeletedAt.String())
	}); err != nil {
		return err
	}
	return out.Flush()
}

// parseRow leaves CreatedAt zero if it cannot read that, which is no reason to lose a link.
func parseRow(cells []string, own link.Site) (l link.Link, err error) {
	cell := func(column int) string { return strings.TrimSpace(cells[column]) }
	l = link.Link{Code: codeOf(cell(codeColumn)), Title: sheet.OneLine(cells[titleColumn]), Owner: cell(ownerColumn), Redirect: http.StatusFound}
	l.CreatedAt, _ = parseTime("createdAt", cell(createdColumn))
	if l.ExpiresAt, err = parseTime("expiresAt", cell(expiresColumn)); err != nil {
		return l, err
	}
	if l.DeletedAt, err = parseTime("deletedAt", cell(deletedColumn)); err != nil {
		return l, err
	}
	if cell(codeColumn) != "" || l.DeletedAt != 0 {
		if err := link.CheckCode("code", l.Code); err != nil {
			return l, err
		}
	}
	if l.DeletedAt != 0 {
		l.Title = ""
	} else if l.URL, err = link.Target(cells[urlColumn], own); err != nil {
		return l, err
	}
	if status := cell(redirectColumn); status != "" {
		// A column of numbers may be saved as 302.0. What is no number gives 0, which is refused below.
		number, _ := strconv.ParseFloat(status, 64)
		if l.Redirect = int(number); float64(l.Redirect) != number {
			l.Redirect = 0
		}
	}
	return l, cmp.Or(link.CheckRedirect(l.Redirect), link.CheckTitle(l.Title), web.CheckText("owner", l.Owner, 64))
}

// codeOf takes the code out of a whole short link, with or without its scheme.
func codeOf(cell string) string {
	_, afterScheme, hasScheme := strings.Cut(cell, "://")
	if hasScheme {
		cell = afterScheme
	}
	if host, path, hasPath := strings.Cut(cell, "/"); hasScheme || hasPath && strings.Contains(host, ".") {
		return strings.TrimSuffix(path, "/")
	}
	return cell
}
