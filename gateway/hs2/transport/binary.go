package transport

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

const (
	frameHeaderSize = 4

	// maxFrameSize splits long replies, since gohive refuses a frame over 16 MB.
	maxFrameSize = 1 << 20

	maxPooledSize = 8 << 20
)

// buffers serve one call. Connections borrow them only once a call begins, so idle ones hold none.
type buffers struct{ request, reply, wrapped []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func borrowBuffers() *buffers {
	b, _ := bufferPool.Get().(*buffers)
	return b
}

func (b *buffers) release() {
	if max(cap(b.request), cap(b.reply)) <= maxPooledSize {
		bufferPool.Put(b)
	}
}

// binaryConn is a connection of the binary transport after its login.
type binaryConn struct {
	*conn
	layer   *sasl.Layer
	handler Conn
}

func (c *conn) serveBinary() {
	principal, layer, err := c.logIn()
	if err == nil {
		err = c.socket.SetDeadline(time.Time{})
	}
	if err != nil {
		c.refuse(err)
		return
	}
	b := binaryConn{conn: c, layer: layer, handler: c.listener.server.handler.Connect(principal)}
	defer b.handler.Close(true)
	for b.serveCall() {
	}
}

// serveCall answers the next call, and reports whether the connection goes on.
func (c *binaryConn) serveCall() bool {
	if _, err := c.reader.Peek(1); err != nil || c.ctx.Err() != nil {
		return false
	}
	b := borrowBuffers()
	defer b.release()
	b.reply = append(b.reply[:0], make([]byte, frameHeaderSize)...)

	request, err := c.read(b)
	if err == nil {
		b.reply, err = c.call(request, b.reply)
	} else {
		b.reply = appendException(b.reply, "Kitsune: "+err.Error())
	}
	if len(b.reply) > frameHeaderSize && c.write(b) != nil {
		return false
	}
	if err != nil && c.ctx.Err() == nil {
		c.end(err, nil)
	}
	return err == nil
}

func (c *binaryConn) call(request, reply []byte) ([]byte, error) {
	c.watch.begin()
	defer c.watch.end(c.conn)
	return c.handler.Serve(c.ctx, request, reply)
}

func (c *binaryConn) read(b *buffers) (request []byte, err error) {
	limit := int(c.listener.MaxMessageSize)
	if c.protocol == bareProtocol {
		b.request, err = readMessage(c.reader, b.request[:0], limit)
		return b.request, err
	}
	if b.request, err = appendRead(c.reader, b.request[:0], frameHeaderSize); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(b.request))
	if size > int64(limit) {
		return nil, fmt.Errorf("a frame of %d bytes is over this listener's max_message_size of %d", size, limit)
	}
	if b.request, err = appendRead(c.reader, b.request[:0], int(size)); err != nil || c.layer == nil {
		return b.request, err
	}
	return c.layer.Unwrap(b.request)
}

// write sends the message that follows the room for a header in b.reply.
func (c *binaryConn) write(b *buffers) error {
	switch {
	case c.protocol == bareProtocol:
		_, err := c.stream.Write(b.reply[frameHeaderSize:])
		return err
	case c.layer != nil:
		return c.writeWrapped(b)
	}
	// Each further header overwrites the end of what was just sent, so nothing is copied.
	for rest := b.reply; len(rest) > frameHeaderSize; {
		end := min(len(rest), frameHeaderSize+maxFrameSize)
		if _, err := c.stream.Write(withHeader(rest[:end])); err != nil {
			return err
		}
		rest = rest[end-frameHeaderSize:]
	}
	return nil
}

func (c *binaryConn) writeWrapped(b *buffers) (err error) {
	for part := range slices.Chunk(b.reply[frameHeaderSize:], min(c.layer.MaxMessage, maxFrameSize)) {
		if b.wrapped, err = c.layer.Wrap(append(b.wrapped[:0], make([]byte, frameHeaderSize)...), part); err != nil {
			return err
		}
		if _, err := c.stream.Write(withHeader(b.wrapped)); err != nil {
			return err
		}
	}
	return nil
}

// withHeader fills in the length at the start of frame.
func withHeader(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-frameHeaderSize))
	return frame
}

// appendRead appends the next n bytes of r to b. It grows b as they arrive, so a length that the
// client only claims costs no memory.
func appendRead(r io.Reader, b []byte, n int) ([]byte, error) {
	const firstStep = 64 << 10
	for n > 0 {
		start, step := len(b), min(n, max(len(b), firstStep))
		b = slices.Grow(b, step)[:start+step]
		if _, err := io.ReadFull(r, b[start:]); err != nil {
			return b[:start], fmt.Errorf("the message was cut short: %w", err)
		}
		n -= step
	}
	return b, nil
}
