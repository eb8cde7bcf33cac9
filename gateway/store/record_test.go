package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

func TestRecordCarriesItsFormat(t *testing.T) {
	value, err := store.Encode([]string{"a"})
	require.NoError(t, err)
	require.JSONEq(t, `{"format":1,"data":["a"]}`, string(value))

	got, err := store.Decode[[]string](store.Entry{Value: value})
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, got)
}

func TestUnreadableRecordsAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`{"format":2,"data":7}`: `"k" is in format 2, and this version of Kitsune reads up to format 1`,
		`{"data":["a"]}`:        `"k" is damaged`,
		`{"format":1,"data":7}`: `"k" is damaged`,
		`{"form`:                `"k" is damaged`,
	} {
		_, err := store.Decode[[]string](store.Entry{Key: "k", Value: []byte(value)})
		require.ErrorContains(t, err, want, value)
	}
}
