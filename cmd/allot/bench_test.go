package main

import (
	"testing"
	"time"
)

func TestBenchCountsEachRepeatedIDAndRanksLatencies(t *testing.T) {
	got := summarise([]timedGrant{
		{first: 21, last: 29, increment: 2, took: 4 * time.Millisecond},
		{first: 1, last: 23, increment: 2, took: time.Millisecond},
		{first: 5, last: 5, increment: 2, took: 3 * time.Millisecond},
		{first: 31, last: 31, increment: 2, took: 2 * time.Millisecond},
	}, 2*time.Second)
	want := benchReport{Grants: 4, GrantsPerSecond: 2, MedianMs: 2, P90Ms: 4, P99Ms: 4, MaxMs: 4, Duplicates: 3}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
