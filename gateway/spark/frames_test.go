package spark

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMalformedFrameIsAnError(t *testing.T) {
	for _, metadata := range []uint32{0, 8, 1 << 31} {
		frame := append([]byte("A"), make([]byte, 31)...)
		binary.LittleEndian.PutUint32(frame[8:], metadata)
		copy(frame[frameHeader:], "\xff\xff\xff\x7fgarbage")
		require.True(t, isFrame(frame))
		_, err := new(frames).decode(frame)
		require.Error(t, err)
	}
}
