package wire_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

func TestReasonCrossesTheWireUnderItsDocumentedCode(t *testing.T) {
	for reason, want := range map[rangealloc.Reason]struct {
		code                  string
		definite, nothingDone bool
	}{
		rangealloc.ErrInvalid:      {code: "invalid_argument", definite: true},
		rangealloc.ErrNotFound:     {code: "not_found", definite: true},
		rangealloc.ErrExhausted:    {code: "out_of_range", definite: true},
		rangealloc.ErrRewound:      {code: "failed_precondition", definite: true},
		rangealloc.ErrWrongCluster: {code: "failed_precondition", definite: true},
		rangealloc.ErrPrecondition: {code: "failed_precondition", definite: true},
		rangealloc.ErrLimit:        {code: "resource_exhausted", definite: true},
		rangealloc.ErrNotReady:     {code: "unavailable", nothingDone: true},
		wire.ErrOverloaded:         {code: "resource_exhausted", nothingDone: true},
		wire.ErrUnknownOutcome:     {code: "unavailable"},
	} {
		sent := wire.ToConnect(fmt.Errorf("outer: %w", reason.Errorf("100%% inner")))
		got := wire.FromConnect(sent)
		if code := connect.CodeOf(sent).String(); code != want.code || !errors.Is(got, reason) || got.Error() != "outer: 100% inner" {
			t.Errorf("%s arrived as %s, %q, with reason %s", reason, code, got, wire.Reason(got))
		}
		if wire.Definite(got) != want.definite || wire.NothingDone(got) != want.nothingDone {
			t.Errorf("%s: definite is %t and nothing done is %t, want %+v", reason, wire.Definite(got), wire.NothingDone(got), want)
		}
	}
}

func TestCodeAloneProvesNoOutcome(t *testing.T) {
	for code := connect.CodeCanceled; code <= connect.CodeUnauthenticated; code++ {
		bare := connect.NewError(code, errors.New("from a proxy"))
		if got := wire.FromConnect(bare); got == nil || wire.Definite(got) || wire.NothingDone(got) {
			t.Errorf("%s became %v with reason %s, want an unknown outcome", code, got, wire.Reason(got))
		}
		if got := connect.CodeOf(wire.ToConnect(bare)); got != connect.CodeUnavailable {
			t.Errorf("%s was passed on as %s, want unavailable", code, got)
		}
	}
}

func TestJSONWritesZerosAndNumbersAsStrings(t *testing.T) {
	got, err := wire.JSON("json").Marshal(wire.FromRange(rangealloc.Range{Last: math.MaxInt64, Increment: 1}))
	if want := `{"first":"0","last":"9223372036854775807","increment":"1"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestJSONRefusesWhatItDoesNotUnderstand(t *testing.T) {
	var req pb.AllocateRequest
	for _, body := range []string{`{"count":"5"}`, `{"count":5}`} {
		if err := wire.JSON("json").Unmarshal([]byte(body), &req); err != nil || req.GetCount() != 5 {
			t.Errorf("%s: got a count of %d, %v", body, req.GetCount(), err)
		}
	}
	for _, body := range []string{``, `{`, `[]`, `{}{}`, `{"cuont":"5"}`, `{"count":"five"}`, `{"count":1.5}`, `{"count":"9223372036854775808"}`} {
		if err := wire.JSON("json").Unmarshal([]byte(body), &req); err == nil || !strings.Contains(err.Error(), "bad JSON") {
			t.Errorf("%s: got %v, want it refused", body, err)
		}
	}
}

func TestSettingsKeepZeroApartFromAbsent(t *testing.T) {
	full := rangealloc.Settings{
		Kind: rangealloc.Ranged, Start: new(int64(0)), Max: new(int64(9)), Increment: new(int64(2)),
		RangeSize: new(int64(3)), MaxRangeSize: new(int64(4)),
	}
	for _, set := range []rangealloc.Settings{{}, full} {
		if got := wire.ToSettings(wire.FromSettings(set)); !reflect.DeepEqual(got, set) {
			t.Errorf("%+v came back as %+v", set, got)
		}
	}
	if got := wire.ToSettings(nil); got != (rangealloc.Settings{}) {
		t.Errorf("no message gave %+v", got)
	}
	if wire.ToRange(nil).Valid() {
		t.Error("no message gave a valid range")
	}
}

func TestExhaustedSequenceShowsNoNextID(t *testing.T) {
	s, err := rangealloc.New("orders", rangealloc.Settings{Start: new(int64(math.MaxInt64))})
	if err != nil {
		t.Fatal(err)
	}
	if got := wire.FromSequence(s); got.GetNext() != math.MaxInt64 || got.GetRemaining() != 1 {
		t.Errorf("with one ID left: %v", got)
	}
	if _, err := s.Allocate(rangealloc.Request{}); err != nil {
		t.Fatal(err)
	}
	if got := wire.FromSequence(s); got.Next != nil || got.GetRemaining() != 0 || got.GetCapacity() != 1 {
		t.Errorf("with none left: %v", got)
	}
}
