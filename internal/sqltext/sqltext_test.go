package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a1,\r\n 'it\\'s', \"x\", 1.5e3D FROM `t 1` -- note": "SELECT a1, ?, ?, ? FROM `t 1`",
		`select r'c:\', 'secret'`:                                   "select ?, ?",
		"select /* a /* secret */ secret */ x'AB'":                  "select x?",
		"select 1 -- a \\\n secret":                                 "select ?",
		"select 'secret":                                            "select ?",
		"/* c */ set fs.secret.key = sec;ret":                       "set fs.secret.key =?",
		"BEGIN SET a.b=secret; SELECT b; END":                       "BEGIN SET a.b=?; SELECT b; END",
		"UPDATE t SET a = b WHERE c = 7":                            "UPDATE t SET a = b WHERE c = ?",
	} {
		text, _ := Redact(sql)
		assert.Equal(t, want, text, sql)
	}
}

func TestHashIgnoresLiteralsAndCoversWhatIsCut(t *testing.T) {
	long := "select " + strings.Repeat("é,", MaxText)
	text, one := Redact(long + "a, 1")
	_, same := Redact(long + "a,  'two'")
	_, other := Redact(long + "b, 1")
	assert.Equal(t, one, same)
	assert.NotEqual(t, one, other)
	assert.Less(t, len(text), MaxText+8)
	assert.True(t, utf8.ValidString(text))
}

func TestAnyStringIsRemovedAndNeverSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("'\"`\\;-/*\n a1é"))).Draw(t, "value")
		sql := "select '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "' from t"
		text, _ := Redact(sql)
		assert.Equal(t, "select ? from t", text)
		assert.Equal(t, []string{sql, sql}, Split(sql+";"+sql))
	})
}

func TestSplit(t *testing.T) {
	script := "BEGIN IF a THEN SELECT CASE WHEN b THEN t.end END; END IF; BEGIN SELECT 1; END; CASE WHEN c THEN SELECT 2; END CASE; END"
	assert.Equal(t, []string{"select `a;b` /* ; */", script, "l: BEGIN SELECT 1; END l", "select CASE WHEN a THEN 1 END"},
		Split("\ufeffselect `a;b` /* ; */;;\r\n"+script+"; l: BEGIN SELECT 1; END l; select CASE WHEN a THEN 1 END; -- done;"))
}
