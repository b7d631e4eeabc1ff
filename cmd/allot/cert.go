package main

import (
	"cmp"
	"errors"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
)

const (
	day             = 24 * time.Hour
	defaultValidity = 365 * day
	maxValidDays    = 36500
)

var hostName = regexp.MustCompile(`^(\*\.)?([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_-]{0,62}[a-z_][a-z0-9_-]{0,62}$`)

func certCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cert [HOST...]",
		Short: "Make or renew a cluster's certificates",
		Long: `Write ca.pem, node.pem, admin.pem and gateway.pem to --dir, each with NAME-key.pem.
A HOST is a DNS name, which may begin with *., or an IP address. Name all by which
peers and callers reach the nodes.

Run again, it keeps the authority and the earlier hosts, adds the new hosts, and
renews the rest. Nodes and gateways take up changed files without a restart.`,
		Example: `  allot cert --dir certs 10.0.0.1 10.0.0.2 10.0.0.3 --gateway ids.example.com
  allot cert --dir certs '*.allot.default.svc' --valid-for 90d
  allot cert --dir certs`,
	}
	var p printer
	var validFor time.Duration
	flags := cmd.Flags()
	flags.SortFlags = false
	dir := flags.String("dir", "", "the `DIR` for the certificates and keys (required)")
	gateways := flags.StringArray("gateway", nil, "a `HOST` of the gateways; repeatable (default: those of the nodes)")
	flags.Var(cli.Value(&validFor, "duration", parseValidity), "valid-for", "how long they last, such as 90d or 12h (default 365d)")
	flags.BoolVar(&p.json, "json", false, "print JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *dir == "" {
			return cli.Usagef("missing --dir, the directory for the certificates")
		}
		order := certOrder{validFor: cmp.Or(validFor, defaultValidity)}
		if order.nodes, err = parseHosts(args); err != nil {
			return err
		}
		if order.gateways, err = parseHosts(*gateways); err != nil {
			return err
		}
		issued, err := certDir(*dir).fill(order)
		if err != nil {
			return err
		}
		return p.during(cmd, func() error { return printCerts(&p, issued, order.validFor) })
	}
	return cmd
}

func printCerts(p *printer, issued []issuedCert, validFor time.Duration) error {
	if authority := issued[0]; time.Until(authority.Expires) < validFor-time.Minute {
		defer p.notef("The authority ends on %s, and the others with it. Rotate it before then.", authority.Expires.Format(time.DateOnly))
	}
	if p.json {
		return p.encode(map[string]any{"certificates": issued})
	}
	rows := [][]any{{"FILE", "STATE", "EXPIRES", "HOSTS"}}
	for _, cert := range issued {
		rows = append(rows, []any{cert.File, cert.State, cert.Expires.Format(time.RFC3339), strings.Join(cert.Hosts, ",")})
	}
	return p.table(rows)
}

func parseValidity(text string) (time.Duration, error) {
	validFor, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days int64
		days, err = cli.ParseNumber(number, 1, maxValidDays)
		validFor = time.Duration(days) * day
	}
	if err != nil || validFor < time.Second || validFor > maxValidDays*day {
		return 0, errors.New("must be from a second to 100 years, such as 90d or 12h")
	}
	return validFor, nil
}

// parseHosts takes hosts that may each be a list, and spells them as a certificate does.
func parseHosts(lists []string) (hosts []string, err error) {
	for _, given := range strings.Fields(strings.ReplaceAll(strings.Join(lists, ","), ",", " ")) {
		host := strings.TrimSuffix(strings.ToLower(given), ".")
		ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
		switch {
		case err == nil && ip.IsUnspecified():
			return nil, cli.Usagef("nobody dials %s; name the addresses at which others reach the host", given)
		case err == nil:
			host = ip.Unmap().WithZone("").String()
		case len(host) > 253 || !hostName.MatchString(host):
			return nil, cli.Usagef("bad host %q: write a DNS name, *.DOMAIN or an IP address, without a port", given)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}
