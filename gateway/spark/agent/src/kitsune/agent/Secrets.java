package kitsune.agent;

import java.util.List;
import org.apache.commons.lang3.StringUtils;

/** The secret values that the engine was launched with, longest first. */
record Secrets(List<String> values) {
  String hide(String text) {
    String[] hidden = values.stream().map(value -> "(secret)").toArray(String[]::new);
    return StringUtils.replaceEach(text, values.toArray(String[]::new), hidden);
  }
}
