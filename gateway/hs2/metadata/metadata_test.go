package metadata

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatterns(t *testing.T) {
	names := []string{"a_b", "axb", "a.b", "ab", "Größe", "(", `a\`}
	for pattern, want := range map[string][]string{
		"%": names, "*": names, ".*": names, "": nil,
		"a_b": {"a_b", "axb", "a.b"}, `a\_b`: {"a_b"}, "a.b": {"a.b"}, "A%B": {"a_b", "axb", "a.b", "ab"},
		"ab|axb": {"axb", "ab"}, "GRÖ_E": {"Größe"}, "(": {"("}, `a\`: {`a\`},
	} {
		var got []string
		for _, name := range names {
			if regexp.MustCompile("^(?:" + expression(&pattern) + ")$").MatchString(name) {
				got = append(got, name)
			}
		}
		assert.Equal(t, want, got, pattern)
	}
}

func FuzzPatternsAlwaysCompile(f *testing.F) {
	f.Add(`a\_%|.*[(`)
	f.Fuzz(func(t *testing.T, pattern string) {
		_, err := regexp.Compile(expression(&pattern))
		require.NoError(t, err)
	})
}

func answer(t *testing.T, l Listing, objects ...string) (rows []map[string]any) {
	listed := newTable("object")
	for _, text := range objects {
		listed.add(text)
	}
	_, batch := listed.Finish()
	require.NoError(t, l.Read(batch))
	_, batch = l.Table.Finish()
	encoded, err := batch.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &rows))
	return rows
}

func TestTablesAreFilteredByTypeInAnyCase(t *testing.T) {
	rows := answer(t, Tables("", "", nil, []string{"view"}), `{"schema":"s","name":"t"}`, `{"name":"temporary","view":true}`)
	require.Len(t, rows, 1)
	assert.Subset(t, rows[0], map[string]any{"TABLE_SCHEM": nil, "TABLE_NAME": "temporary", "TABLE_TYPE": "VIEW"})
}

func TestColumnsHaveJDBCsNumbers(t *testing.T) {
	rows := answer(t, Columns("", "", nil, nil), `{"schema":"s","name":"t","columns":[
		{"field":{"name":"price","type":{"kind":"decimal","precision":12,"scale":2}},"type_name":"DECIMAL(12,2)","position":1},
		{"field":{"name":"v","type":{"kind":"other"}},"type_name":"VARIANT","nullable":true,"position":2}]}`)
	require.Len(t, rows, 2)
	assert.Subset(t, rows[0], map[string]any{"DATA_TYPE": 3.0, "COLUMN_SIZE": 12.0, "DECIMAL_DIGITS": 2.0, "IS_NULLABLE": "NO", "ORDINAL_POSITION": 1.0})
	assert.Subset(t, rows[1], map[string]any{"DATA_TYPE": 1111.0, "COLUMN_SIZE": nil, "NULLABLE": 1.0, "TYPE_NAME": "VARIANT"})
}
