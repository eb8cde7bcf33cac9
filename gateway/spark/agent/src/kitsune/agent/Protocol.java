package kitsune.agent;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonInclude.Include;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** The messages between gateway and agent. protocol.go is the other side, and documents them. */
final class Protocol {
  static final int VERSION = 1;

  private static final JsonSetter.Value NULL_IS_EMPTY =
      JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY);

  static final ObjectMapper JSON =
      JsonMapper.builder()
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .defaultPropertyInclusion(JsonInclude.Value.construct(Include.NON_NULL, Include.NON_NULL))
          .withConfigOverride(Map.class, c -> c.setSetterInfo(NULL_IS_EMPTY))
          .withConfigOverride(List.class, c -> c.setSetterInfo(NULL_IS_EMPTY))
          .build();

  private Protocol() {}

  record Bootstrap(
      String certificate,
      String key,
      String gatewayAuthority,
      String gatewayName,
      String gatewayAddress,
      boolean loopback,
      List<String> secrets,
      long leaseMillis) {}

  record Registration(
      int protocol, String host, int port, String sparkVersion, String applicationId) {}

  record Renew(String node, long leaseMillis) {}

  record Load(int otherSessions, int statements, long idleMillis, boolean tokensDue) {
    Load withTokensDue(boolean due) {
      return new Load(otherSessions, statements, idleMillis, due);
    }
  }

  record SetTokens(byte[] tokens) {}

  record Stop(String unless) {}

  record Stopped(boolean stopped) {}

  record OpenSession(
      String session,
      String node,
      String user,
      Map<String, String> settings,
      String record,
      long keepMillis) {}

  record Ref(String session, String node, String operation) {}

  record Locate(String id) {}

  record Transfer(String session, String from, String to) {}

  record Found(String session, String node, String record, List<Kept> operations) {}

  record Kept(String operation, String record, boolean resumable) {}

  record Statement(
      String session,
      String node,
      String operation,
      String record,
      boolean resume,
      String sql,
      String call,
      JsonNode args,
      byte[] request,
      long maxRows,
      Map<String, String> settings,
      List<String> reset,
      Map<String, String> overlay,
      boolean allowCode,
      long window) {}

  record Question(String verb, String key, String value) {}

  record Answer(String refusal, boolean apply, String key, String value, String record) {}

  /** One message from the gateway on an Execute stream. */
  record Control(Statement statement, long ack, Answer answer, boolean cancel) {}

  record Type(String kind, Integer precision, Integer scale, List<Column> fields) {}

  record Column(String name, Type type, String comment) {}

  record Zone(String id, int initial, List<Long> transitions, List<Integer> offsets) {}

  record Schema(List<Column> columns, Zone zone) {}

  record Progress(int done, int total) {}

  record Failure(String message, String sqlState) {}

  static byte[] write(Object message) {
    try {
      return JSON.writeValueAsBytes(message);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static <T> T read(byte[] message, Class<T> type) {
    try {
      return JSON.readValue(message, type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
