// Package transport carries HiveServer2 messages between clients and a Handler. It owns the
// listeners, TLS, the login exchange and the framing of the binary and HTTP transports, and does
// the same for Spark Connect's gRPC calls. It must not know what a message means, nor what a
// session is.
package transport

import (
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// Handler answers authenticated clients.
type Handler interface {
	// Connect is called once for each binary connection and once for each HTTP request, from many
	// goroutines. The principal has no name under NOSASL, where only OpenSession carries one.
	Connect(p auth.Principal) Conn
}

// Conn is a Handler's side of one connection. Its methods are never called concurrently.
type Conn interface {
	// Serve takes one whole message in Thrift's binary protocol and appends the answer to reply,
	// leaving alone the bytes that reply already holds. Both buffers are reused once it returns.
	// An error closes the connection after any answer is sent. ctx ends when the client goes away
	// or the server closes.
	Serve(ctx context.Context, request, reply []byte) ([]byte, error)

	// Close is the last call. dropped is true when a binary connection ended, and false after an
	// HTTP request, whose end says nothing about the client.
	Close(dropped bool)
}
