package remote

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const defaultPort = "7400"

// ParseAddress returns the HOST:PORT of an endpoint, which may have a scheme and
// spaces around it, and tells whether the scheme was https.
func ParseAddress(endpoint string) (address string, secure bool, err error) {
	endpoint = strings.TrimSpace(endpoint)
	written, port := endpoint, ""
	if !strings.Contains(endpoint, "://") {
		written, port = "http://"+endpoint, defaultPort
	}
	u, err := url.Parse(written)
	if err == nil && u.User != nil {
		return "", false, errors.New("bad endpoint: it must not hold a user name or password")
	}
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" ||
		strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[") {
		return "", false, fmt.Errorf("bad endpoint %q: write HOST:PORT, as in 127.0.0.1:7400", endpoint)
	}
	schemePort, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !known {
		return "", false, fmt.Errorf("bad endpoint %q: the scheme must be http or https", endpoint)
	}
	if u.Port() != "" {
		port = u.Port()
	} else if port == "" {
		port = schemePort
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", false, fmt.Errorf("bad endpoint %q: a port is a number from 1 to 65535", endpoint)
	}
	return net.JoinHostPort(u.Hostname(), port), u.Scheme == "https", nil
}

// parseEndpoints takes endpoints that may each be a list, separated by commas or
// spaces. One https among them asks for TLS to all.
func parseEndpoints(endpoints []string) (addresses []string, secure bool, err error) {
	for _, endpoint := range strings.Fields(strings.ReplaceAll(strings.Join(endpoints, " "), ",", " ")) {
		address, https, err := ParseAddress(endpoint)
		if err != nil {
			return nil, false, err
		}
		secure = secure || https
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil, false, errors.New("no endpoint given: name at least one node, as in 127.0.0.1:7400")
	}
	return addresses, secure, nil
}
