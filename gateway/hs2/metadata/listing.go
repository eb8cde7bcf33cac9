package metadata

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// Listing is a question for the engine, and the table that its answer goes into.
type Listing struct {
	Call   string
	Filter Filter
	Table  *Table
	add    func(object)
}

// Read adds a batch of the engine's answer, a column of JSON objects, to the table.
func (l Listing) Read(batch arrow.RecordBatch) error {
	for _, objects := range batch.Columns() {
		for i := range objects.Len() {
			var o object
			if err := json.Unmarshal([]byte(objects.ValueStr(i)), &o); err != nil {
				return fmt.Errorf("read the engine's list of %s: %w", l.Call, err)
			}
			l.add(o)
		}
	}
	return nil
}

// Filter is the argument of the engine's call. Patterns are regular expressions.
type Filter struct {
	Catalog string `json:"catalog"` // the session's current catalog if empty
	Schema  string `json:"schema"`
	Name    string `json:"name"`
	Column  string `json:"column"`
}

// object is a catalog, schema, table or function, as the engine lists it.
type object struct {
	Catalog string `json:"catalog"`
	Schema  string `json:"schema"`
	Name    string `json:"name"`
	Comment string `json:"comment"`
	View    bool   `json:"view"`
	Class   string `json:"class_name"` // that implements a function
	Columns []struct {
		Field    result.Column `json:"field"`
		TypeName string        `json:"type_name"`
		Nullable bool          `json:"nullable"`
		Position int           `json:"position"` // from 1
	} `json:"columns"`
}

// schema is null for a session's temporary views.
func (o object) schema() any {
	if o.Schema == "" {
		return nil
	}
	return o.Schema
}

// Catalogs is GetCatalogs.
func Catalogs() Listing {
	t := newTable("TABLE_CAT")
	return Listing{"catalogs", Filter{}, t, func(o object) { t.add(o.Catalog) }}
}

// Schemas is GetSchemas.
func Schemas(catalog, schema string) Listing {
	t := newTable("TABLE_SCHEM TABLE_CATALOG")
	return Listing{"schemas", filter(catalog, schema, nil, nil), t, func(o object) { t.add(o.Schema, o.Catalog) }}
}

// Tables is GetTables. With no types it lists tables of every type.
func Tables(catalog, schema string, table *string, types []string) Listing {
	t := newTable("TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION")
	wanted := map[bool]bool{}
	for view, name := range tableTypes {
		wanted[view] = len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return strings.EqualFold(t, name) })
	}
	return Listing{"tables", filter(catalog, schema, table, nil), t, func(o object) {
		if wanted[o.View] {
			t.add(o.Catalog, o.schema(), o.Name, tableTypes[o.View], o.Comment)
		}
	}}
}

var tableTypes = map[bool]string{false: "TABLE", true: "VIEW"}

// Columns is GetColumns.
func Columns(catalog, schema string, table, column *string) Listing {
	t := newTable(`TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:integer TYPE_NAME COLUMN_SIZE:integer BUFFER_LENGTH:byte
		DECIMAL_DIGITS:integer NUM_PREC_RADIX:integer NULLABLE:integer REMARKS COLUMN_DEF SQL_DATA_TYPE:integer SQL_DATETIME_SUB:integer
		CHAR_OCTET_LENGTH:integer ORDINAL_POSITION:integer IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE SOURCE_DATA_TYPE:short
		IS_AUTO_INCREMENT`)
	return Listing{"columns", filter(catalog, schema, table, column), t, func(o object) {
		for _, c := range o.Columns {
			nullable, isNullable := 0, "NO"
			if c.Nullable {
				nullable, isNullable = 1, "YES"
			}
			traits := traitsOf(c.Field.Type.Kind)
			t.add(o.Catalog, o.schema(), o.Name, c.Field.Name, traits.code, c.TypeName, columnSize(c.Field.Type), nil,
				decimalDigits(c.Field.Type), traits.radix(), nullable, c.Field.Comment, nil, nil, nil,
				nil, c.Position, isNullable, nil, nil, nil, nil,
				"NO")
		}
	}}
}

// Functions is GetFunctions.
func Functions(catalog, schema string, function *string) Listing {
	const resultUnknown = 0
	t := newTable("FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:integer SPECIFIC_NAME")
	return Listing{"functions", filter(catalog, schema, function, nil), t, func(o object) {
		t.add(o.Catalog, o.schema(), o.Name, o.Comment, resultUnknown, o.Class)
	}}
}

func filter(catalog, schema string, name, column *string) Filter {
	if catalog != "" {
		catalog = expression(&catalog)
	}
	return Filter{catalog, schemaExpression(schema), expression(name), expression(column)}
}
