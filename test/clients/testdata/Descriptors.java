import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hive.service.rpc.thrift.TCLIService;
import org.apache.hive.service.rpc.thrift.TProgressUpdateResp;
import org.apache.thrift.TEnum;
import org.apache.thrift.TFieldIdEnum;
import org.apache.thrift.TFieldRequirementType;
import org.apache.thrift.meta_data.EnumMetaData;
import org.apache.thrift.meta_data.FieldMetaData;
import org.apache.thrift.meta_data.FieldValueMetaData;
import org.apache.thrift.meta_data.ListMetaData;
import org.apache.thrift.meta_data.MapMetaData;
import org.apache.thrift.meta_data.StructMetaData;

/** Prints, as JSON, the request and response of each method as Hive's generated code has them. */
public final class Descriptors {
  record Field(String name, boolean required, Type type) {}

  record Type(int wire, Type element, Map<Short, Field> fields, Map<Integer, String> values) {}

  public static void main(String[] args) throws Exception {
    Map<String, Type[]> methods = new TreeMap<>();
    for (var method : TCLIService.Iface.class.getMethods()) {
      Type[] types = {struct(method.getParameterTypes()[0]), struct(method.getReturnType())};
      methods.put(method.getName(), types);
    }
    new ObjectMapper().writeValue(System.out, methods);
  }

  private static Type struct(Class<?> type) throws ReflectiveOperationException {
    Map<Short, Field> fields = new TreeMap<>();
    for (var entry : ((Map<?, ?>) type.getField("metaDataMap").get(null)).entrySet()) {
      FieldMetaData field = (FieldMetaData) entry.getValue();
      boolean required = field.requirementType == TFieldRequirementType.REQUIRED;
      fields.put(
          ((TFieldIdEnum) entry.getKey()).getThriftFieldId(),
          new Field(field.fieldName, required, describe(field.valueMetaData)));
    }
    return new Type(12, null, fields, null);
  }

  private static Type describe(FieldValueMetaData value) throws ReflectiveOperationException {
    if (value instanceof StructMetaData struct) {
      return struct(struct.structClass);
    } else if ("TProgressUpdateResp".equals(value.getTypedefName())) {
      return struct(TProgressUpdateResp.class); // used before it is defined, so only named
    } else if (value instanceof ListMetaData list) {
      return new Type(value.type, describe(list.elemMetaData), null, null);
    } else if (value instanceof MapMetaData map) {
      return new Type(value.type, describe(map.valueMetaData), null, null);
    }
    Map<Integer, String> values = new TreeMap<>();
    if (value instanceof EnumMetaData enumeration) {
      for (TEnum constant : enumeration.enumClass.getEnumConstants()) {
        values.put(constant.getValue(), constant.toString());
      }
    }
    return new Type(value.type, null, null, values);
  }
}
