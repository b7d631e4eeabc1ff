package browser_test

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// hereNow is a real instance, and a caller of it.
type hereNow struct {
	servicetest.Client
	site  *servicetest.Site
	users int
}

func startHereNow(t *testing.T) *hereNow {
	t.Helper()
	site := servicetest.Alone(t, "herenow")
	return &hereNow{Client: site.Start().Client, site: site}
}

// open expects failed requests, since the location of a user who is nowhere is a 404.
func (h *hereNow) open(fragment string) *tab {
	h.site.Helper()
	p := open(h.site.Ctx, h.site.T, h.URL+"/"+fragment)
	p.expectFailedRequests()
	return p
}

func (h *hereNow) add(collection string, body fields) (id string) {
	h.site.Helper()
	var added struct{ ID string }
	h.Do(http.MethodPost, "/api/v1/"+collection, body).Want(http.StatusCreated).Into(&added)
	return added.ID
}

// crowd adds a place, with that many new users checked in there.
func (h *hereNow) crowd(name string, lat, lon float64, size int) (placeID string) {
	h.site.Helper()
	placeID = h.add("places", fields{"name": name, "lat": lat, "lon": lon})
	for range size {
		h.users++
		h.add("checkins", fields{"placeId": placeID, "userId": h.add("users", fields{"name": fmt.Sprint("User ", h.users)})})
	}
	return placeID
}

// plots checks where the marker that names a user is drawn: its course clockwise from the
// top, and its share of the way to the rim.
func (p *tab) plots(user string, course, share float64) {
	p.t.Helper()
	measure := func(formula string) float64 {
		got, err := strconv.ParseFloat(p.value(fmt.Sprintf(`{
			const disc = document.querySelector(".disc").getBoundingClientRect();
			const dot = [...document.querySelectorAll(".marker title")].find(e => e.textContent.split(", ").includes(%q)).nextSibling.getBoundingClientRect();
			const right = dot.left + dot.right - disc.left - disc.right, up = disc.top + disc.bottom - dot.top - dot.bottom;
			String(%s)}`, user, formula)), 64)
		must(p.t, err)
		return got
	}
	gotCourse, gotShare := measure("Math.atan2(right, up) * 180 / Math.PI"), measure("Math.hypot(right, up) / disc.width")
	if math.Abs(math.Remainder(gotCourse-course, 360)) > 0.5 || math.Abs(gotShare-share) > 0.01 {
		p.t.Errorf("%s is drawn at %.1f°, %.3f of the way out, want %.1f° and %.3f", user, gotCourse, gotShare, course, share)
	}
}

func TestHereNowPageTakesAVisitorFromAnEmptyServiceToACheckInAndOut(t *testing.T) {
	h := startHereNow(t)
	p := h.open("")
	p.enter("#sought", "Harbour Coffee"+kb.Enter)
	p.shows("#found", "^No place has that name")
	p.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	p.shows("dialog [name=name]", "^Harbour Coffee$")
	p.choose("dialog [name=category]", "Coffee & Tea")
	p.enter("dialog [name=lat]", "-96"+kb.Tab+"151.21"+kb.Enter)
	p.shows("dialog .problem", exactly(`lat must be a number from -90 to 90, not "-96"`))
	p.shows("[aria-invalid]:focus", "^-96$")
	p.enter("dialog [name=lat]", "-33.86"+kb.Enter)
	p.shows("#place-name:focus, #place-facts, #head-count", exactly("Harbour Coffee Coffee & Tea · -33.86, 151.21 0 people"))

	p.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	p.enter("dialog [name=name]", "User 1"+kb.Enter)
	h.users++
	p.shows("#you", `^User 1 ID \d+ At Harbour Coffee until \w+`)
	p.shows("#people", "^User 1 Harbour Coffee you here$")
	id := p.value(`document.querySelector("#you .pill").innerText.replace("ID ", "")`)
	h.Get("/api/v1/users/"+id+"/location").Want(http.StatusOK, `"expiresAt":"`+p.value(`document.querySelector("#you time").dateTime.slice(0, 19)`))

	h.crowd("Ferry Wharf", -33.853, 151.221, 2)
	h.crowd("Night Market", -33.878, 151.203, 4)
	h.crowd("Hill Lookout", -33.843, 151.188, 1)
	h.crowd("Stadium", -33.885, 151.238, 14)
	h.crowd("Airfield", -33.94, 151.17, 1)
	p.do(chromedp.Reload())
	p.shows("#you, #head-count", "^User 1 .* until .* 22 people$")
	p.await(`[...document.querySelectorAll(".marker text")].map(e => e.textContent)`, "^2,4,14$")
	p.screenshot("herenow")
	p.click("#farther")
	p.shows("#page-number", "^Page 2$")
	p.click("#farther")
	p.shows("#people .name, #pages :enabled", "^User 21 User 22 Nearer$")
	p.choose("#radius", "20000")
	p.shows("#head-count, #page-number", "^23 people Page 1$")

	p.click("#forget-user")
	p.click("#use-id")
	p.enter("dialog [name=id]", id+kb.Enter)
	p.shows("#you", "^User 1 .* At Harbour Coffee")
	p.prefer("dark")
	p.fitsAPhone("herenow-phone")
	p.click("#check-out")
	p.shows("#you p, #head-count", "^Not checked in 22 people$")
	h.Get("/api/v1/users/" + id + "/location").Want(http.StatusNotFound)
}

func TestHereNowPagePlotsTrueBearingsAcrossLongitude180AndAtThePoles(t *testing.T) {
	h := startHereNow(t)
	east, west := h.crowd("East", -16.6906, -179.877, 1), h.crowd("West", -16.8028, 179.341, 1)
	southPole, northPole := h.crowd("South Pole", -90, 0, 0), h.crowd("North Pole", 90, 0, 0)
	h.crowd("South camp", -89.5, 90, 1)
	northCamp := h.crowd("North camp", 89.75, 90, 1)
	h.crowd("Far camp", 89.5, -90, 1)
	p := h.open("#/" + east)
	p.shows("#head-count", "^1 person$")
	p.choose("#radius", "100000")
	for _, view := range []struct {
		centre, user, way string
		course, share     float64
	}{
		{east, "User 2", `84.\d+ km W`, 261.4, 0.842},
		{west, "User 1", `84.\d+ km E`, 81.6, 0.842},
		{southPole, "User 3", "55.6 km 90°E", 90, 0.556},
		{northPole, "User 5", "55.6 km 90°W", 270, 0.556},
		{northCamp, "User 5", "83.4 km N", 0, 0.834},
	} {
		p.await(fmt.Sprintf(`location.hash = "/%s"`, view.centre), "")
		p.shows("#people li:last-child", "^"+view.user+" .* "+view.way+"$")
		p.plots(view.user, view.course, view.share)
	}
}

func TestHereNowPageAsksForAKeyAndGoesOnWithIt(t *testing.T) {
	h := startHereNow(t)
	h.crowd("Stadium", 1, 2, 1)
	key := h.site.Output("key", "add", "app")
	h.site.Await(func() error {
		if got := h.Get("/api/v1/places?name=stadium").Status; got != http.StatusUnauthorized {
			return fmt.Errorf("a call with no key answers %d", got)
		}
		return nil
	})
	p := h.open("")
	p.enter("#sought", "stad"+kb.Enter)
	p.enter("[name=key]", "wrong"+kb.Enter)
	p.shows("dialog .problem", "^the API key is unknown, or was revoked$")
	p.enter("[name=key]", key+kb.Enter)
	p.click("#found a")
	p.shows("#people", "^User 1 Stadium here$")
	p.do(chromedp.Reload())
	p.shows("#people", "^User 1 Stadium here$")
	p.click("#forget-key")
	p.shows("dialog h2, #people", "^Enter your API key$")
}

func TestHereNowPageKeepsHostileNamesAsText(t *testing.T) {
	const name = `"><img src=x onerror=alert(1)><script>alert(2)</script><b>&amp;`
	h := startHereNow(t)
	h.add("places", fields{"name": name, "lat": 0, "lon": 0, "description": name})
	p := h.open("")
	p.click("#sign-up")
	p.enter("dialog [name=name]", name+kb.Enter)
	p.shows("#you bdi", exactly(name))
	p.enter("#sought", name+kb.Enter)
	p.shows("#found bdi", exactly(name))
	p.click("#found a")
	p.click("#check-in button")
	p.shows("#you a, #place-name, #place-description, #people .name, #people a", "^("+regexp.QuoteMeta(name)+" ?){5}$")
	p.await(`document.querySelector(".marker title").textContent`, exactly(name))
	p.await(`document.body.querySelectorAll("main img, script, b").length`, "^0$")
	p.fitsAPhone("herenow-hostile-phone")
}
