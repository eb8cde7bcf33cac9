package provider

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

func buildURL(base string, options any) (string, error) {
	u, err := parseJDBC(base)
	if err != nil {
		return "", err
	}
	err = u.apply(options)
	return u.String(), err
}

func TestJDBCURL(t *testing.T) {
	for want, c := range map[string]struct {
		base    string
		options object
	}{
		"jdbc:hive2://h:1/":     {"h:1", object{}},
		"jdbc:hive2://[::1]:1/": {" [::1]:1\n", object{}},
		"jdbc:hive2://h:1/sales;principal=kitsune/h@R;ssl=true?a=1;b=2#q=x": {"jdbc:hive2://h:1/default;ssl=false?b=2", object{
			"database": "sales", "parameters": object{"ssl": true, "principal": "kitsune/h@R"}, "settings": object{"a": 1}, "variables": object{"q": "x"},
		}},
		"jdbc:kyuubi://h:1/#v=a%20%2B%20%23%3F%25": {"jdbc:kyuubi://h:1", object{"variables": object{"v": "a + #?%"}}},
	} {
		got, err := buildURL(c.base, c.options)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestJDBCURLRefusesWhatADriverWouldMisread(t *testing.T) {
	for want, options := range map[string]any{
		`settings["a"] holds ; or =`: object{"settings": object{"a": "1;hive.server2.proxy.user=root"}},
		"database holds":             object{"database": "a;b"},
		"must be a string":           object{"settings": object{"a": object{}}},
		"variables must be a map":    object{"variables": "a=b"},
		`unknown options ["db"]`:     object{"db": "x"},
		"give an object":             "sales",
	} {
		_, err := buildURL("h:1", options)
		require.ErrorContains(t, err, want)
	}
	for _, base := range []string{"", "https://h:1", "a b"} {
		_, err := buildURL(base, object{})
		require.ErrorContains(t, err, "give HOST:PORT")
	}
}
