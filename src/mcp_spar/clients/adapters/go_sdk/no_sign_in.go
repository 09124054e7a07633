//go:build no_sign_in

package main

import (
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addSignIn(*mcp.StreamableClientTransport, *signInSettings) error {
	return errors.New("this release has no stable OAuth client")
}
