package wire

import (
	"math"
	"time"

	"github.com/allot-ids/allot/rangealloc"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// FromLayout returns the message for l, which may be nil. WorkerLow has no place in
// it, so vet the layout with rangealloc.New first.
func FromLayout(l *rangealloc.Layout) *pb.Layout {
	if l == nil {
		return nil
	}
	return &pb.Layout{
		TimeBits: narrow(l.TimeBits), WorkerBits: narrow(l.WorkerBits), SequenceBits: narrow(l.SequenceBits),
		TickMs: l.TickMillis, EpochMs: l.EpochMillis,
	}
}

// ToLayout returns the layout in a message, or nil for none.
func ToLayout(l *pb.Layout) *rangealloc.Layout {
	if l == nil {
		return nil
	}
	return &rangealloc.Layout{
		TimeBits: int(l.TimeBits), WorkerBits: int(l.WorkerBits), SequenceBits: int(l.SequenceBits),
		TickMillis: l.TickMs, EpochMillis: l.EpochMs,
	}
}

// FromWindow returns the message for w.
func FromWindow(w rangealloc.Window) *pb.Window {
	message := &pb.Window{LeaseId: w.LeaseID, FirstTick: w.FirstTick, LastTick: w.LastTick}
	for _, worker := range w.Workers {
		message.Workers = append(message.Workers, narrow(worker))
	}
	return message
}

// ToWindow returns the window in a message.
func ToWindow(message *pb.Window) rangealloc.Window {
	w := rangealloc.Window{LeaseID: message.GetLeaseId(), FirstTick: message.GetFirstTick(), LastTick: message.GetLastTick()}
	for _, worker := range message.GetWorkers() {
		w.Workers = append(w.Workers, int(worker))
	}
	return w
}

func fromWorkers(w *rangealloc.Workers) *pb.Workers {
	if w == nil {
		return nil
	}
	return &pb.Workers{First: narrow(w.First), Last: narrow(w.Last)}
}

func toWorkers(w *pb.Workers) *rangealloc.Workers {
	if w == nil {
		return nil
	}
	return &rangealloc.Workers{First: int(w.First), Last: int(w.Last)}
}

func fromPool(p *rangealloc.Pool) *pb.Snowflake {
	return &pb.Snowflake{
		Layout: FromLayout(&p.Layout), Workers: fromWorkers(&p.Workers), WindowMs: p.WindowMillis,
		WorkersInUse: narrow(p.InUse(time.Now())), RunsOut: p.Layout.End().Format(time.RFC3339),
	}
}

// narrow and duration saturate, so that a wild value is refused and never wraps
// round to a legal one.

func narrow(n int) int32 { return int32(min(max(n, math.MinInt32), math.MaxInt32)) }

func duration(millis int64) time.Duration {
	const most = math.MaxInt64 / int64(time.Millisecond)
	return time.Duration(min(max(millis, -most), most)) * time.Millisecond
}
