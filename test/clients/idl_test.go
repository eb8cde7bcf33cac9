package clients

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// descriptor is a type of Hive's, as testdata/Descriptors.java prints it.
type descriptor struct {
	Wire    thrift.TType
	Element *descriptor
	Values  map[int]string
	Fields  map[string]struct {
		Name     string
		Required bool
		Type     descriptor
	}
}

type signature struct {
	name              string
	request, response reflect.Type
}

func of[Req, Resp any](m tcli.Method[Req, Resp]) signature {
	return signature{string(m), reflect.TypeFor[Req](), reflect.TypeFor[Resp]()}
}

func TestTheIDLMatchesHivesDescriptors(t *testing.T) {
	var hive map[string][2]descriptor
	require.NoError(t, json.Unmarshal([]byte(java(t, sparkJars(t), "testdata/Descriptors.java")), &hive))
	for _, m := range []signature{
		of(tcli.OpenSession), of(tcli.CloseSession), of(tcli.GetInfo), of(tcli.SetClientInfo), of(tcli.ExecuteStatement),
		of(tcli.GetTypeInfo), of(tcli.GetCatalogs), of(tcli.GetSchemas), of(tcli.GetTables), of(tcli.GetTableTypes),
		of(tcli.GetColumns), of(tcli.GetFunctions), of(tcli.GetPrimaryKeys), of(tcli.GetCrossReference),
		of(tcli.GetOperationStatus), of(tcli.CancelOperation), of(tcli.CloseOperation), of(tcli.GetResultSetMetadata),
		of(tcli.FetchResults), of(tcli.GetQueryID),
	} {
		require.Contains(t, hive, m.name)
		conform(t, m.name+" request", m.request, hive[m.name][0], false)
		conform(t, m.name+" response", m.response, hive[m.name][1], true)
	}
}

var wireTypes = map[reflect.Kind]thrift.TType{
	reflect.Bool: thrift.BOOL, reflect.Int8: thrift.BYTE, reflect.Int16: thrift.I16, reflect.Int32: thrift.I32, reflect.Int64: thrift.I64,
	reflect.Float64: thrift.DOUBLE, reflect.String: thrift.STRING, reflect.Slice: thrift.LIST, reflect.Map: thrift.MAP, reflect.Struct: thrift.STRUCT,
}

// conform checks that a type of ours is part of Hive's. What we send has every field that Hive
// requires, and we require none that Hive may leave out.
func conform(t *testing.T, path string, ours reflect.Type, hive descriptor, sent bool) {
	const javaEnum = 16
	if ours.Kind() == reflect.Pointer {
		ours = ours.Elem()
	}
	switch {
	case ours == reflect.TypeFor[[]byte]():
		assert.EqualValues(t, thrift.STRING, hive.Wire, path)
	case ours == reflect.TypeFor[tcli.Row](): // never sent
	case hive.Wire == javaEnum:
		conformEnum(t, path, ours, hive)
	case !assert.Equal(t, hive.Wire, wireTypes[ours.Kind()], path):
	case hive.Element != nil:
		conform(t, path+"[]", ours.Elem(), *hive.Element, sent)
	case ours.Kind() == reflect.Struct:
		required := map[string]bool{}
		for field := range ours.Fields() {
			tag := strings.Split(field.Tag.Get("thrift"), ",")
			name, id := tag[0], tag[1]
			required[id] = len(tag) > 2
			assert.Equal(t, hive.Fields[id].Name, name, path)
			assert.False(t, required[id] && !hive.Fields[id].Required, "%s.%s is optional", path, name)
			conform(t, path+"."+name, field.Type, hive.Fields[id].Type, sent)
		}
		for id, field := range hive.Fields {
			assert.False(t, sent && field.Required && !required[id], "%s.%s is required", path, field.Name)
		}
	}
}

func conformEnum(t *testing.T, path string, ours reflect.Type, hive descriptor) {
	const highest = int(tcli.InfoType_ODBC_KEYWORDS)
	value := reflect.New(ours).Elem()
	for n := range highest + 1 {
		value.SetInt(int64(n))
		if name := value.Interface().(fmt.Stringer).String(); name != "<UNSET>" {
			assert.Regexp(t, "(^|_)"+name+"(_STATUS|_STATE|_TYPE)?$", hive.Values[n], path+" "+strconv.Itoa(n))
		}
	}
}
