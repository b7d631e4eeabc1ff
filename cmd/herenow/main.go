// Herenow is a check-in service whose users and places have IDs from allot.
package main

import (
	"os"

	"github.com/allot-ids/allot/cmd/herenow/internal/store"
	"github.com/allot-ids/allot/cmd/internal/service"
)

var herenow = service.Service{
	Name:       "herenow",
	Short:      "Check users in at places, and tell who is near",
	Listen:     "127.0.0.1:8081",
	Migrations: store.Migrations,
}

func main() {
	os.Exit(herenow.Main(serveCommand(), importCommand()))
}
