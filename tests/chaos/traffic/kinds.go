package traffic

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/tests/chaos/history"
)

// Window is how long the Snowflake sequence leases a worker for.
const Window = time.Second

// A caller rests for up to one of these, so that the machine has room for the faults.
const brisk, slow = 50 * time.Millisecond, 200 * time.Millisecond

type sequence struct {
	name string
	client.Settings
}

// The ranges of orders and accounts cannot grow, so a gateway's are soon used up.
var (
	orders   = sequence{"orders", client.Settings{Kind: client.Ranged, RangeSize: new(int64(maxCount)), MaxRangeSize: new(int64(maxCount))}}
	strided  = sequence{"strided", client.Settings{Kind: client.Ranged, Increment: new(int64(7))}}
	accounts = sequence{"accounts", client.Settings{Kind: client.Dense, RangeSize: new(int64(denseSize))}}
	messages = sequence{"messages", client.Settings{Kind: client.Ordered}}
	// A worker has only 160 IDs a second, and a steady caller takes most of them. In
	// a roomy layout, two holders of one worker would hardly ever collide.
	events = sequence{"events", client.Settings{
		Kind:    client.Snowflake,
		Layout:  &rangealloc.Layout{TimeBits: 36, WorkerBits: 4, SequenceBits: 3, TickMillis: 50},
		Workers: &rangealloc.Workers{Last: 9}, Window: new(Window),
	}}

	sequences = []sequence{orders, strided, accounts, messages, events}
)

// source is one way to get IDs.
type source interface {
	// take returns what it got, which is nothing if the cluster was unavailable.
	// An error is a refusal.
	take(context.Context, *rand.Rand) ([]history.Grant, error)
	close()
}

// target is what a source is opened on. One that keeps to a node uses the first endpoint.
type target struct {
	endpoints []string
	sequence  string
	now       func() time.Duration // the history's clock
}

// Kind is a kind of caller.
type Kind struct {
	name     string
	sequence sequence
	open     func(target) (source, error)
	maxRest  time.Duration
	// direct callers get one grant a call, and know from which cluster.
	direct, gateway bool
	// coasts is how long it can be served without the cluster, however much it takes.
	coasts time.Duration
}

// kinds are the callers that start at each endpoint.
var kinds = []Kind{
	{name: "sdk", sequence: orders, open: openSDK, maxRest: brisk},
	// Without after, nothing stands between a cluster that has lost a grant and
	// the duplicate that shows it.
	{name: "raw", sequence: orders, open: openRaw(false), maxRest: brisk, direct: true},
	{name: "raw-after", sequence: strided, open: openRaw(true), maxRest: brisk, direct: true},

	{name: "dense", sequence: accounts, open: openDense, maxRest: slow},
	{name: "raw-release", sequence: accounts, open: openReleaser, maxRest: slow, direct: true},
	{name: "ordered", sequence: messages, open: openOrdered, maxRest: slow},
	{name: "snowflake", sequence: events, open: openSteadyStamper, maxRest: brisk, coasts: Window},
	{name: "snowflake-brief", sequence: events, open: openBriefStamper, maxRest: slow},

	{name: "gateway-ranged", sequence: orders, open: openGateway(maxCount), maxRest: slow, gateway: true},
	{name: "gateway-dense", sequence: accounts, open: openGateway(denseSize), maxRest: slow, gateway: true},
	{name: "gateway-ordered", sequence: messages, open: openGateway(1), maxRest: slow, gateway: true},
	{name: "gateway-snowflake", sequence: events, open: openGateway(stampsPerCall), maxRest: brisk, gateway: true, coasts: Window},
}

// Group picks some kinds of caller.
type Group func(Kind) bool

// Gateways picks the callers of /v1/ids.
func Gateways(k Kind) bool { return k.gateway }

// Snowflakes picks the callers of the Snowflake sequence.
func Snowflakes(k Kind) bool { return k.sequence.Kind == client.Snowflake }

// CreateSequences makes the sequences that the callers use.
func CreateSequences(ctx context.Context, endpoints []string) error {
	sdk, err := client.New(endpoints)
	if err != nil {
		return err
	}
	defer sdk.Close(ctx)
	for _, sequence := range sequences {
		if err := sdk.CreateSequence(ctx, sequence.name, sequence.Settings); err != nil {
			return err
		}
	}
	return nil
}
