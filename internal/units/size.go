package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Sizes are binary, as in Spark: 1k, 1kb and 1KiB are all 1,024 bytes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
)

const sizePrefixes = "kmgtp"

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgtp])i?)?(b?)$`)

// ParseSize reads 2g, 2G, 4096m, 1.5GB and 2GiB as a number of bytes. A bare number is bytes.
func ParseSize(s string) (int64, error) { return ParseSizeIn(s, 1) }

// ParseSizeIn is ParseSize for settings in which a bare number counts units of the given size.
func ParseSizeIn(s string, bare int64) (int64, error) {
	m := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if m == nil {
		return 0, fmt.Errorf("%q is not a size: write a number and a unit, as in 512m, 2g or 2GiB", s)
	}
	unit := bare
	switch {
	case m[2] != "":
		unit = KiB << (10 * strings.Index(sizePrefixes, m[2]))
	case m[3] != "":
		unit = 1
	}
	n, ok := scale(m[1], unit)
	if !ok {
		return 0, fmt.Errorf("%q is too large: a size is below 8192p", s)
	}
	return n, nil
}

// Size is a number of bytes that configuration files spell as ParseSize reads it.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	parsed, err := ParseSize(string(text))
	*s = Size(parsed)
	return err
}

// String uses the largest unit that keeps the number whole. Spark and the JVM read the result.
func (s Size) String() string {
	n, unit := int64(s), "b"
	for _, prefix := range sizePrefixes {
		if n == 0 || n%KiB != 0 {
			break
		}
		n, unit = n/KiB, string(prefix)
	}
	return strconv.FormatInt(n, 10) + unit
}
