// Command application prints three IDs from the cluster at its arguments. A test
// builds it in a module of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/allot-ids/allot/client"
)

func main() {
	ctx := context.Background()
	c, err := client.New(os.Args[1:])
	check(err)
	check(c.CreateSequence(ctx, "orders", client.Settings{Start: new(int64(1000))}))
	orders, err := c.Sequence(ctx, "orders")
	check(err)
	for range 3 {
		id, err := orders.Next(ctx)
		check(err)
		fmt.Println(id)
	}
	check(c.Close(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
