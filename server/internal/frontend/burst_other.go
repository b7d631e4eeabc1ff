//go:build !unix

package frontend

import "context"

func (*session) burst(context.Context) {}
