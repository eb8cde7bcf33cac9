package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	thriftVersion = 0x8001_0000
	maxNesting    = 32
)

// appendException appends a TApplicationException. Clients raise it whichever call they made.
func appendException(b []byte, text string) []byte {
	b = binary.BigEndian.AppendUint32(b, thriftVersion|uint32(thrift.EXCEPTION))
	b = binary.BigEndian.AppendUint64(b, 0) // an empty name, and sequence number 0
	b = binary.BigEndian.AppendUint32(append(b, thrift.STRING, 0, 1), uint32(len(text)))
	b = binary.BigEndian.AppendUint32(append(append(b, text...), thrift.I32, 0, 2), thrift.PROTOCOL_ERROR)
	return append(b, thrift.STOP)
}

// readMessage appends one message of at most limit bytes to b. Under NOSASL nothing marks a
// message's end, so it has to be walked.
func readMessage(r *bufio.Reader, b []byte, limit int) ([]byte, error) {
	w := walker{reader: r, message: b, limit: limit}
	if version := w.number(4); w.err == nil && version&^0xff != thriftVersion {
		return w.message, fmt.Errorf("a message begins with %#08x, which is not Thrift's binary protocol", version)
	}
	w.value(thrift.STRING, 0) // the method
	w.take(4)                 // the sequence number
	w.value(thrift.STRUCT, 0)
	return w.message, w.err
}

// walker copies Thrift values without decoding them. After an error it reads nothing more.
type walker struct {
	reader  *bufio.Reader
	message []byte
	limit   int
	err     error
}

func (w *walker) value(kind thrift.TType, depth int) {
	if depth > maxNesting {
		w.fail(fmt.Errorf("a message is nested more than %d deep", maxNesting))
		return
	}
	switch kind {
	case thrift.BOOL, thrift.BYTE:
		w.take(1)
	case thrift.I16:
		w.take(2)
	case thrift.I32:
		w.take(4)
	case thrift.I64, thrift.DOUBLE:
		w.take(8)
	case thrift.UUID:
		w.take(16)
	case thrift.STRING:
		w.take(w.number(4))
	case thrift.STRUCT:
		for field := w.kind(); field != thrift.STOP; field = w.kind() {
			w.take(2)
			w.value(field, depth+1)
		}
	case thrift.LIST, thrift.SET:
		w.elements(depth, w.kind())
	case thrift.MAP:
		w.elements(depth, w.kind(), w.kind())
	default:
		w.fail(errors.New("a message holds a value of no Thrift type"))
	}
}

func (w *walker) elements(depth int, kinds ...thrift.TType) {
	for n := w.number(4); n > 0 && w.fits(n); n-- {
		for _, kind := range kinds {
			w.value(kind, depth+1)
		}
	}
}

func (w *walker) kind() thrift.TType { return thrift.TType(w.number(1)) }

// number reads an unsigned integer of size bytes. After an error it is 0.
func (w *walker) number(size int) (n int64) {
	if w.take(int64(size)); w.err == nil {
		for _, b := range w.message[len(w.message)-size:] {
			n = n<<8 | int64(b)
		}
	}
	return n
}

func (w *walker) take(size int64) {
	if w.fits(size) {
		w.message, w.err = appendRead(w.reader, w.message, int(size))
	}
}

func (w *walker) fits(size int64) bool {
	if size > int64(w.limit-len(w.message)) {
		w.fail(fmt.Errorf("a message is over this listener's max_message_size of %d", w.limit))
	}
	return w.err == nil
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
