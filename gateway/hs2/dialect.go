package hs2

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

// dialectKey set to "hive" gives Hive's answers to the two statements by which SQLAlchemy inspects a
// schema. It cannot be the default, since dbt sends the same statements and needs Spark's.
const dialectKey = "kitsune.result.dialect"

var (
	showTables    = regexp.MustCompile(`(?i)^\s*SHOW\s+TABLES\b`)
	describeTable = regexp.MustCompile(`(?i)^\s*DESCRIBE\s+(\S+)\s*$`)
)

// tableNamesMemo marks a SHOW TABLES of which the client gets only the names.
const tableNamesMemo = "table names"

// Spark's SHOW TABLES has the namespace first, and the table's name second.
const tableNameColumn = 1

var tableNamesSchema = &result.Schema{Columns: []result.Column{{Name: "tab_name", Type: result.Type{Kind: result.String}}}}

func (cl *client) speaksHive() bool { return strings.EqualFold(cl.Option(dialectKey), "hive") }

func wantsTableNames(op *session.Operation) bool { return op.Memo() == tableNamesMemo }

func onlyTableNames(page result.Page) result.Page {
	for i, batch := range page.Batches {
		schema := arrow.NewSchema([]arrow.Field{batch.Schema().Field(tableNameColumn)}, nil)
		page.Batches[i] = array.NewRecordBatch(schema, []arrow.Array{batch.Column(tableNameColumn)}, batch.NumRows())
	}
	return page
}

// inHivesWords adds to an error the phrase by which SQLAlchemy knows that a table is missing.
func inHivesWords(sql string, err error) error {
	failure, ok := errors.AsType[*result.Error](err)
	if table := describeTable.FindStringSubmatch(sql); ok && failure.SQLState == "42P01" && table != nil {
		return fmt.Errorf("SemanticException: Table not found %s: %w", table[1], err)
	}
	return err
}
