package kitsune.agent;

import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Property;
import org.apache.logging.log4j.core.layout.PatternLayout;

/** The end of the driver's log, without secrets. A position counts characters from its start. */
final class LogTail extends AbstractAppender {
  private static final int KEPT = 256 << 10;
  private static final String PATTERN = "%d{yyyy-MM-dd HH:mm:ss} %p %c{1}: %m%n%ex";

  private final Secrets secrets;
  private final StringBuilder text = new StringBuilder();
  private long dropped;

  private LogTail(Secrets secrets) {
    super("kitsune", null, PatternLayout.newBuilder().withPattern(PATTERN).build(), true, Property.EMPTY_ARRAY);
    this.secrets = secrets;
  }

  static LogTail attach(Secrets secrets) {
    LogTail tail = new LogTail(secrets);
    tail.start();
    ((Logger) LogManager.getRootLogger()).addAppender(tail);
    return tail;
  }

  @Override
  public void append(LogEvent event) {
    keep(secrets.hide(toSerializable(event).toString()));
  }

  private synchronized void keep(String lines) {
    if (text.append(lines).length() > 2 * KEPT) {
      int cut = text.indexOf("\n", text.length() - KEPT) + 1;
      text.delete(0, cut);
      text.trimToSize();
      dropped += cut;
    }
  }

  synchronized long end() {
    return dropped + text.length();
  }

  synchronized Inspector.Log read(long from) {
    long start = Math.min(Math.max(from, dropped), end());
    return new Inspector.Log(text.substring((int) (start - dropped)), start, end());
  }
}
