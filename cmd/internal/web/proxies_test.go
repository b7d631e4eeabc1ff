package web

import (
	"net/http"
	"testing"
)

func TestClientIsTheLastAddressThatIsNoTrustedProxy(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.0.0.0/8", " ::1"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		peer      string
		forwarded []string
		want      string
	}{
		{"192.0.2.1:9", []string{"203.0.113.1"}, "192.0.2.1"},
		{"10.0.0.1:9", nil, "10.0.0.1"},
		{"10.0.0.1:9", []string{"198.51.100.1, 203.0.113.1, 10.0.0.2"}, "203.0.113.1"},
		{"10.0.0.1:9", []string{"198.51.100.1", "203.0.113.1:443"}, "203.0.113.1"},
		{"10.0.0.1:9", []string{"203.0.113.1, unknown"}, "10.0.0.1"},
		{"[::ffff:10.0.0.1]:9", []string{"::ffff:203.0.113.1"}, "203.0.113.1"},
		{"[::1]:9", []string{"[2001:db8::1]:443"}, "2001:db8::1"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		if got := proxies.Client(r).String(); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestOnlyLoopbackIsLocal(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "app.LOCALHOST": true, "127.0.0.2": true, "[::1]": true,
		"": false, "notlocalhost": false, "localhost.example.com": false, "127.0.0.1.example.com": false, "0.0.0.0": false,
	} {
		if IsLocal(host) != want {
			t.Errorf("IsLocal(%q) is not %t", host, want)
		}
	}
}
