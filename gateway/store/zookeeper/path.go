package zookeeper

import (
	"fmt"
	"hash/crc32"
	"strings"
)

const (
	keysDir     = "keys"
	receiptsDir = "receipts"
	guardsDir   = "guards"
	guardCount  = 64
	// keySuffix tells a key from a directory of the same name. They must be separate nodes, since an
	// ephemeral node can have no children.
	keySuffix = ".key"
)

// dirPath is the node of a prefix.
func (s *Store) dirPath(prefix string) string {
	return s.root + "/" + keysDir + "/" + escape(strings.TrimSuffix(prefix, "/"))
}

func (s *Store) keyPath(key string) string { return s.dirPath(key) + keySuffix }

// guardPath is a permanent node that a key shares with others. See commit.plan.
func (s *Store) guardPath(key string) string {
	return fmt.Sprintf("%s/%s/%d", s.root, guardsDir, crc32.ChecksumIEEE([]byte(key))%guardCount)
}

// escape leaves only what any ZooKeeper accepts in a path, and no dot. url.PathUnescape reverses it.
func escape(key string) string {
	var b strings.Builder
	for _, c := range []byte(key) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '/' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}
