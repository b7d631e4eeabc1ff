package client_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/rangealloc"
)

func Example() {
	ctx := context.Background()
	c, err := client.New(endpoints) // such as []string{"127.0.0.1:7400", "127.0.0.1:7401", "127.0.0.1:7402"}
	if err != nil {
		panic(err)
	}
	defer c.Close(ctx)

	if err := c.CreateSequence(ctx, "invoices", client.Settings{Start: new(int64(1000))}); err != nil {
		panic(err)
	}
	invoices, err := c.Sequence(ctx, "invoices")
	if err != nil {
		panic(err)
	}
	for range 2 {
		fmt.Println(invoices.Next(ctx))
	}
	// Output:
	// 1000 <nil>
	// 1001 <nil>
}

// newSequence creates a sequence and opens it, as the package's example does.
func newSequence(name string, settings client.Settings) (s *client.Sequence, done func()) {
	ctx := context.Background()
	c, err := client.New(endpoints)
	if err == nil {
		err = c.CreateSequence(ctx, name, settings)
	}
	if err == nil {
		s, err = c.Sequence(ctx, name)
	}
	if err != nil {
		panic(err)
	}
	return s, func() { _ = c.Close(ctx) }
}

func ExampleSequence_Next_exhausted() {
	seats, done := newSequence("seats", client.Settings{Max: new(int64(2))})
	defer done()

	for range 3 {
		switch id, err := seats.Next(context.Background()); {
		case errors.Is(err, client.ErrExhausted):
			fmt.Println("sold out")
		case err != nil:
			panic(err)
		default:
			fmt.Println("seat", id)
		}
	}
	// Output:
	// seat 1
	// seat 2
	// sold out
}

func ExampleSequence_Fill() {
	rows, done := newSequence("rows", client.Settings{Increment: new(int64(10))})
	defer done()

	ids := make([]int64, 4)
	if err := rows.Fill(context.Background(), ids); err != nil {
		panic(err)
	}
	fmt.Println(ids, "and", rows.Stats().InHand, "in hand")
	// Output: [1 11 21 31] and 9996 in hand
}

func ExampleSequence_Cursor() {
	events, done := newSequence("events", client.Settings{})
	defer done()

	cursor := events.Cursor() // one for each goroutine
	for range 2 {
		fmt.Println(cursor.Next(context.Background()))
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func Example_dense() {
	for range 2 { // two runs of a service
		accounts, done := newSequence("accounts", client.Settings{Kind: client.Dense})
		fmt.Println(accounts.Next(context.Background()))
		done() // closing gives back the other 999
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func Example_ordered() {
	here, closeHere := newSequence("messages", client.Settings{Kind: client.Ordered})
	defer closeHere()
	there, closeThere := newSequence("messages", client.Settings{Kind: client.Ordered})
	defer closeThere()

	for _, messages := range []*client.Sequence{here, there, here} {
		fmt.Println(messages.Next(context.Background()))
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 3 <nil>
}

func Example_snowflake() {
	layout, _ := rangealloc.NamedLayout("js")
	posts, done := newSequence("posts", client.Settings{Kind: client.Snowflake, Layout: &layout})
	defer done()

	id, err := posts.Next(context.Background())
	if err != nil {
		panic(err)
	}
	parts, err := posts.Decode(id)
	fmt.Println(id < 1<<53, time.Since(parts.Time) < time.Minute, err)
	// Output: true true <nil>
}

func ExampleSequence_Consecutive() {
	tickets, done := newSequence("tickets", client.Settings{})
	defer done()

	for range 2 {
		fmt.Println(tickets.Consecutive(context.Background(), 4))
	}
	// Output:
	// 1 <nil>
	// 5 <nil>
}
