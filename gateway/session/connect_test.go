package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanIsShownWithoutItsLiterals(t *testing.T) {
	for want, plan := range map[string][]string{
		"SELECT ?":                               {"sql_command(sql)", "SELECT 'a'"},
		"limit(range)":                           {"limit(range)"},
		"join(sql, sql); SELECT ?; SELECT ?, id": {"join(sql, sql)", "SELECT 'open", "SELECT 'secret', id"},
	} {
		text, _ := redactPlan(plan[0], plan[1:])
		assert.Equal(t, want, text)
	}
}
