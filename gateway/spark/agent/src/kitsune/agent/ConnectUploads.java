package kitsune.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.MessageMetadataResult;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.spark.connect.proto.ArtifactStatusesRequest;
import org.apache.spark.connect.proto.ArtifactStatusesResponse;
import org.apache.spark.sql.artifact.ArtifactManager;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.connect.service.SessionHolder;
import scala.Option;

/** The artifacts that a Spark Connect session uploads: a large DataFrame's rows, or else code. */
final class ConnectUploads {
  private static final String CACHE = "cache/";
  private static final Pattern ROWS = Pattern.compile(CACHE + "\\p{XDigit}{64}");
  private static final long MAX_SESSION_BYTES = 2L << 30;

  /** Spark holds about four copies of a DataFrame's own rows, which may take half of the heap. */
  private static final int HEAP_SHARE = 8;

  /** What the JVM spends on a row, and on each of its values, beyond their bytes. */
  private static final int ROW_BYTES = 64;

  private static final int VALUE_BYTES = 8;

  private record Staged(String name, Path file) {}

  private final SessionHolder holder;
  private final Map<String, List<Staged>> uploads = new HashMap<>();
  private long received;

  ConnectUploads(SessionHolder holder) {
    this.holder = holder;
  }

  void status(Operation operation, ArtifactStatusesRequest request) {
    ArtifactStatusesResponse.Builder response = ArtifactStatusesResponse.newBuilder();
    for (String name : request.getNamesList()) {
      boolean exists =
          ROWS.matcher(name).matches()
              && holder.artifactManager().getCachedBlockId(name.substring(CACHE.length())).isDefined();
      response.putStatuses(
          name, ArtifactStatusesResponse.ArtifactStatus.newBuilder().setExists(exists).build());
    }
    Connect.reply(operation, response.build());
  }

  /** Appends to an upload's last file, or begins another if the arguments name one. */
  synchronized void stage(JsonNode args, byte[] data) {
    List<Staged> files = uploads.computeIfAbsent(args.path("upload").asText(), id -> new ArrayList<>());
    try {
      if (args.has("name")) {
        String name = args.get("name").asText();
        admit(name);
        files.add(new Staged(name, Files.createTempFile("upload-", null)));
      }
      if (data != null) {
        if (received + data.length > MAX_SESSION_BYTES) {
          throw new Failures.Refused(
              "a session may upload 2 GiB in all: start another, or read the data from files", "54000");
        }
        Files.write(files.get(files.size() - 1).file(), data, StandardOpenOption.APPEND);
        received += data.length;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  synchronized void add(Operation operation, JsonNode args) {
    List<Staged> files = uploads.getOrDefault(args.path("upload").asText(), List.of());
    long heap = 0;
    List<String> code = new ArrayList<>();
    for (Staged staged : files) {
      admit(staged.name());
      if (ROWS.matcher(staged.name()).matches()) {
        heap += heapFor(staged.file());
      } else {
        code.add(QuotingUtils.quoteIdentifier(staged.name()));
      }
    }
    Connect.describe(operation, "add_artifacts(" + (code.isEmpty() ? "rows" : String.join(", ", code)) + ")", List.of());
    long room = Runtime.getRuntime().maxMemory() / HEAP_SHARE;
    if (heap > room) {
      throw new Failures.Refused(
          ("the DataFrame's rows would take %d MiB in the engine's driver, which has %d MiB for them:"
                  + " read the data from files, or use a pool with more driver_memory")
              .formatted(heap >> 20, room >> 20),
          "54000");
    }
    files.forEach(this::add);
    uploads.remove(args.path("upload").asText());
  }

  private void add(Staged staged) {
    String[] parts = staged.name().startsWith("archives/") ? staged.name().split("#", 2) : new String[] {staged.name()};
    Path path = Path.of(parts[0]);
    if (path.startsWith(ArtifactManager.forwardToFSPrefix())) {
      holder.artifactManager().uploadArtifactToFs(path, staged.file());
    } else {
      holder.addArtifact(path, staged.file(), Option.apply(parts.length > 1 ? parts[1] : null));
    }
    staged.file().toFile().delete(); // unless Spark has moved it
  }

  synchronized void discard(JsonNode args) {
    delete(uploads.remove(args.path("upload").asText()));
  }

  synchronized void close() {
    uploads.values().forEach(this::delete);
    uploads.clear();
  }

  private void delete(List<Staged> files) {
    for (Staged staged : files == null ? List.<Staged>of() : files) {
      received -= staged.file().toFile().length();
      staged.file().toFile().delete();
    }
  }

  private void admit(String name) {
    if (ROWS.matcher(name).matches()) {
      return;
    }
    Guard.requireCode(holder.session(), "the artifact " + name);
    // Unless they are the session's alone, its files would break others' tasks once it has ended.
    if (holder.artifactManager().state() == null) {
      throw Failures.forbidden("code was granted after this session began: start another to add artifacts");
    }
  }

  /** Estimates from the batches' headers what an Arrow stream takes once Spark has made rows of it. */
  private static long heapFor(Path file) {
    try (FileChannel channel = FileChannel.open(file)) {
      ByteBuffer start = ByteBuffer.allocate(Integer.BYTES);
      channel.read(start, 0);
      long heap = channel.size();
      if (start.getInt(0) != MessageSerializer.IPC_CONTINUATION_TOKEN) {
        return heap * 4; // a schema, or the rows of an older client inside a message of its own
      }
      ReadChannel reader = new ReadChannel(channel);
      for (MessageMetadataResult next; (next = MessageSerializer.readMessage(reader)) != null; ) {
        if (next.headerType() == MessageHeader.RecordBatch) {
          RecordBatch batch = (RecordBatch) next.getMessage().header(new RecordBatch());
          heap += batch.length() * (ROW_BYTES + (long) VALUE_BYTES * batch.nodesLength());
        }
        channel.position(channel.position() + Math.max(0, next.getMessageBodyLength()));
      }
      return heap;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
