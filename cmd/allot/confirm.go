package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot-ids/allot/cmd/internal/cli"
)

// confirmation is the --yes of a command that cannot be undone.
type confirmation struct{ yes bool }

func confirmationFlag(cmd *cobra.Command) *confirmation {
	c := new(confirmation)
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	return c
}

// askf returns nil if the operator agrees to an action, such as `delete sequence
// "orders"`. Only a terminal is asked: a script's input is not meant as an answer.
func (c *confirmation) askf(ctx context.Context, format string, args ...any) error {
	if c.yes {
		return nil
	}
	action := fmt.Sprintf(format, args...)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return cli.Usagef("there is no terminal to ask whether to %s; pass --yes to go ahead", action)
	}
	fmt.Fprintf(os.Stderr, "Really %s? [y/N] ", action)
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	}
	return errors.New("not confirmed, so nothing was changed")
}
