package units_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

func TestDurationsReadAsPeopleTypeThem(t *testing.T) {
	for want, spellings := range map[time.Duration][]string{
		0:                       {"0", "0s", "PT0S"},
		90 * time.Minute:        {"90m", "90M", "1h30m", "1h 30m", "1.5h", "90min", "90 minutes", "PT1H30M", "pt90m", " 5400s\r\n"},
		48 * time.Hour:          {"2d", "P2D", "P1DT24H", "2 days"},
		14 * 24 * time.Hour:     {"2w", "P2W"},
		1500 * time.Millisecond: {"1500ms", "PT1.5S"},
	} {
		for _, s := range spellings {
			var d units.Duration
			require.NoError(t, d.UnmarshalText([]byte(s)))
			assert.Equal(t, want, time.Duration(d), s)
		}
	}
	for _, s := range []string{"", "30", "-5m", "m", "P", "PT", "P1M", "P1Y", "1h30", "5 parsecs", "1e3s", "1..5h"} {
		_, err := units.ParseDuration(s)
		assert.ErrorContains(t, err, "is not a duration", s)
	}
	for _, s := range []string{"200000d", "100000d100000d", strings.Repeat("9", 100) + "s"} {
		_, err := units.ParseDuration(s)
		assert.ErrorContains(t, err, "too long", s)
	}
}

func TestSizesReadAsPeopleTypeThem(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2g":    {"2g", "2G", "2gb", "2GiB", "2Gi", "2 GB", "2048m", "2147483648", "2147483648b"},
		"1536m": {"1.5g"},
		"1025b": {"1025"},
		"0b":    {"0", "0g"},
	} {
		for _, s := range spellings {
			var size units.Size
			require.NoError(t, size.UnmarshalText([]byte(s)))
			assert.Equal(t, want, size.String(), s)
		}
	}
	for _, s := range []string{"", "g", "-1g", "2x", "2ib", "1g1m", "8192p"} {
		_, err := units.ParseSize(s)
		assert.Error(t, err, s)
	}
}

func TestOnlyABareNumberTakesTheGivenUnit(t *testing.T) {
	for s, want := range map[string]int64{"512": 512 * units.MiB, "512b": 512, "512k": 512 * units.KiB} {
		n, err := units.ParseSizeIn(s, units.MiB)
		require.NoError(t, err)
		assert.Equal(t, want, n, s)
	}
}

func FuzzPrintedValuesReadBack(f *testing.F) {
	for _, s := range []string{"1.5g", "PT1H30M", "90m", "8191p", "106751d"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if n, err := units.ParseSize(s); err == nil {
			again, err := units.ParseSize(units.Size(n).String())
			require.NoError(t, err)
			assert.Equal(t, n, again)
		}
		if d, err := units.ParseDuration(s); err == nil {
			again, err := units.ParseDuration(units.Duration(d).String())
			require.NoError(t, err)
			assert.Equal(t, d, again)
		}
	})
}
