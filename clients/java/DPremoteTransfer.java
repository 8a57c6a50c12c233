package dataportal;

import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Asks a DataPortal listener for a transfer. It needs Java 11 or later, and nothing else.
 *
 * <pre>{@code
 * DPremoteTransfer remote = new DPremoteTransfer("localhost", 8281).setLogin("ops", password);
 * TransferResults results = remote.requestTransfer("Nightly");
 * }</pre>
 */
public final class DPremoteTransfer {
  private static final int HTTP_PORT = 8281;
  private static final int SSL_PORT = 8481;
  private static final int POLL_SECONDS = 20;
  private static final int POLL_ATTEMPTS = 4;
  private static final long RETRY_MILLIS = 1000;
  private static final Duration TIMEOUT = Duration.ofSeconds(60);
  private static final Pattern SERVER =
      Pattern.compile("(?i)(?:(https?)://)?(\\[[\\da-f:.]+]|[^\\s:/@?#]+)(?::(\\d+))?(?:/(?:DataPortal/Transfer)?)?");

  private final String server;
  private final Integer port;
  private boolean ssl;
  private Path certificate;
  private String user;
  private String password;
  private TransferDefinition definition = new TransferDefinition();
  private HttpClient client;

  /** {@code server} is a host, host:port or a URL. The default port is 8281, or 8481 with SSL. */
  public DPremoteTransfer(String server) {
    this.server = server;
    this.port = null;
  }

  public DPremoteTransfer(String server, int port) {
    this.server = server;
    this.port = port;
  }

  /** Uses the SSL listener, as a server that starts with https:// does. */
  public DPremoteTransfer useSsl() {
    ssl = true;
    return this;
  }

  /** Uses SSL, trusting a PEM file's certificates instead of the usual authorities. The host name is still verified. */
  public synchronized DPremoteTransfer trustCertificate(Path pemFile) {
    certificate = pemFile;
    client = null;
    return useSsl();
  }

  /** The listener's user, for ad-hoc transfers and for definitions that need a password. */
  public DPremoteTransfer setLogin(String user, String password) {
    this.user = user;
    this.password = password;
    return this;
  }

  /** Sets one parameter, named in any letter case. Null removes it. */
  public DPremoteTransfer setParameter(String name, Object value) {
    definition.set(name, value);
    return this;
  }

  /** Replaces all parameters with a stored definition's name. */
  public DPremoteTransfer setTransferDefinition(String name) {
    return setTransferDefinition(new TransferDefinition(name));
  }

  /** Replaces all parameters with a copy of the object's. */
  public DPremoteTransfer setTransferDefinition(TransferDefinition definition) {
    this.definition = definition.copy();
    return this;
  }

  /** Runs the parameters that were set. */
  public TransferResults requestTransfer() {
    return requestTransfer(definition);
  }

  /** Runs a stored definition. */
  public TransferResults requestTransfer(String name) {
    return requestTransfer(new TransferDefinition(name));
  }

  /**
   * Runs a transfer and waits for the end, however long it takes. It never throws: every failure is a result.
   * Interrupting the thread cancels the run.
   */
  public TransferResults requestTransfer(TransferDefinition definition) {
    URI uri = transferUri();
    if (uri == null) {
      return new TransferResults(
          "The server must be a host, host:port or an http(s) URL, with a port below 65536.", null);
    }
    if (Thread.currentThread().isInterrupted()) return new TransferResults("The transfer was cancelled.", null);
    Long runId = null;
    try {
      TransferDefinition request = definition.copy().set("Wait", false);
      if (user != null) request.set("User", user).set("Password", password);
      TransferResults results = start(uri, request);
      runId = results.runId;
      if (results.pendingPath == null) return results;
      return follow(uri.resolve(results.pendingPath + "?Wait=" + POLL_SECONDS));
    } catch (IOException | GeneralSecurityException | RuntimeException error) {
      String reason = error instanceof ConnectException ? "no connection could be made" : error.toString();
      String outcome = runId == null ? "" : " Run " + runId + " may still finish: see the listener's history.";
      String origin = uri.getScheme() + "://" + uri.getAuthority();
      String problem = "The request to the listener at " + origin + " failed: " + reason + ".";
      return new TransferResults(problem + outcome, runId);
    }
  }

  /** An interruption waits for the reply, since only that tells how to cancel the run. */
  private TransferResults start(URI uri, TransferDefinition definition) throws IOException, GeneralSecurityException {
    HttpRequest.Builder request =
        request(uri)
            .header("Content-Type", "application/x-www-form-urlencoded")
            .POST(HttpRequest.BodyPublishers.ofString(definition.encode()));
    try {
      return read(client().sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join());
    } catch (CompletionException failure) {
      throw failure.getCause() instanceof IOException ? (IOException) failure.getCause() : new IOException(failure);
    }
  }

  private TransferResults follow(URI poll) throws IOException, GeneralSecurityException {
    boolean interrupted = false;
    int failures = 0;
    try {
      while (true) {
        try {
          if (failures > 0) Thread.sleep(RETRY_MILLIS);
          HttpRequest request = (interrupted ? request(poll).DELETE() : request(poll).GET()).build();
          TransferResults results = read(client().send(request, HttpResponse.BodyHandlers.ofString()));
          if (results.pendingPath == null) return results;
          failures = 0;
        } catch (InterruptedException interruption) {
          interrupted = true;
        } catch (IOException error) {
          if (++failures == POLL_ATTEMPTS) throw error;
        }
      }
    } finally {
      if (interrupted) Thread.currentThread().interrupt();
    }
  }

  private static HttpRequest.Builder request(URI uri) {
    return HttpRequest.newBuilder(uri).header("Accept", "application/json").timeout(TIMEOUT);
  }

  private static TransferResults read(HttpResponse<String> response) throws IOException {
    try {
      return new TransferResults((Map<?, ?>) new Json(response.body()).value(), response.statusCode());
    } catch (RuntimeException malformed) {
      throw new IOException(
          "it answered HTTP " + response.statusCode() + ", but not as a DataPortal listener does", malformed);
    }
  }

  /** It follows no redirect, so that passwords reach only the server that was named. */
  private synchronized HttpClient client() throws IOException, GeneralSecurityException {
    if (client == null) {
      HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT);
      if (certificate != null) builder.sslContext(trusting(certificate));
      client = builder.build();
    }
    return client;
  }

  private static SSLContext trusting(Path pemFile) throws IOException, GeneralSecurityException {
    KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
    trusted.load(null, null);
    try (InputStream input = Files.newInputStream(pemFile)) {
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(input)) {
        trusted.setCertificateEntry("certificate" + trusted.size(), each);
      }
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  /** Null when the server or the port is malformed. */
  private URI transferUri() {
    Matcher parts = SERVER.matcher(server == null ? "" : server);
    if (!parts.matches()) return null;
    boolean secure = ssl || "https".equalsIgnoreCase(parts.group(1));
    try {
      int usual = secure ? SSL_PORT : HTTP_PORT;
      int number = port != null ? port : parts.group(3) != null ? Integer.parseInt(parts.group(3)) : usual;
      if (number < 1 || number > 65535) return null;
      return URI.create((secure ? "https" : "http") + "://" + parts.group(2) + ":" + number + "/DataPortal/Transfer");
    } catch (IllegalArgumentException malformed) {
      return null;
    }
  }

  /** What to transfer: a stored definition with its parameters, or a source and a destination. */
  public static final class TransferDefinition {
    private final Map<String, String> parameters = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    public TransferDefinition() {}

    /** A stored definition. */
    public TransferDefinition(String name) {
      set("TransferDef", name);
    }

    /** Sets a parameter of the protocol, or one that the stored definition declares. Null removes it. */
    public TransferDefinition set(String name, Object value) {
      if (value == null) parameters.remove(name);
      else parameters.put(name, value.toString());
      return this;
    }

    public String get(String name) {
      return parameters.get(name);
    }

    /** {@code host} is the Portal's host:port. The user and password are null for a public DataSource. */
    public TransferDefinition setSource(String host, String dataSource, String user, String password) {
      return set("DSHost", host).set("DSName", dataSource).set("DSUser", user).set("DSPassword", password);
    }

    /** For a file, {@code database} is its name in the listener's folder, and the host, user and password are null. */
    public TransferDefinition setDestination(
        String vendor, String host, String database, String user, String password) {
      set("DestDBVendorType", vendor).set("DestHost", host).set("DestDB", database);
      return set("DestUser", user).set("DestPassword", password);
    }

    /** Allows overwriting tables that are in the way, though this source did not write them. */
    public TransferDefinition setReplaceExisting(boolean allowed) {
      return set("ReplaceExisting", allowed);
    }

    /** Also removes every other table from the schemas that the transfer writes. */
    public TransferDefinition setRemoveOthers(boolean allowed) {
      return set("RemoveOthers", allowed);
    }

    /** Allows losing the values of columns that someone added to the copy. */
    public TransferDefinition setDropColumns(boolean allowed) {
      return set("DropColumns", allowed);
    }

    /** Allows a source whose tables are all empty to empty the copy. */
    public TransferDefinition setAllowEmpty(boolean allowed) {
      return set("AllowEmpty", allowed);
    }

    private TransferDefinition copy() {
      TransferDefinition copy = new TransferDefinition();
      copy.parameters.putAll(parameters);
      return copy;
    }

    private String encode() {
      StringJoiner form = new StringJoiner("&");
      parameters.forEach((name, value) -> form.add(escape(name) + "=" + escape(value)));
      return form.toString();
    }

    private static String escape(String text) {
      return URLEncoder.encode(text, StandardCharsets.UTF_8);
    }
  }

  /** How a run changed the rows of one table, or of all. Those of a table that it overwrote count as deleted. */
  public static final class RowChanges {
    private final long inserted;
    private final long updated;
    private final long deleted;

    private RowChanges(Map<?, ?> counts) {
      this.inserted = ((Double) counts.get("inserted")).longValue();
      this.updated = ((Double) counts.get("updated")).longValue();
      this.deleted = ((Double) counts.get("deleted")).longValue();
    }

    /** Null where the reply has no such counts. */
    private static RowChanges of(Map<?, ?> counts) {
      return counts.get("inserted") == null ? null : new RowChanges(counts);
    }

    public long getInserted() {
      return inserted;
    }

    public long getUpdated() {
      return updated;
    }

    public long getDeleted() {
      return deleted;
    }

    @Override
    public String toString() {
      return inserted + " inserted, " + updated + " updated, " + deleted + " deleted";
    }
  }

  /** How a requested transfer ended. */
  public static final class TransferResults {
    private final boolean success;
    private final String message;
    private final int statusCode;
    private final Long runId;
    private final Map<String, Long> rows = new LinkedHashMap<>();
    private final RowChanges changes;
    private final Map<String, RowChanges> changesPerTable = new LinkedHashMap<>();
    private final List<String> effects = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    /** Where to follow the run. Null once it has ended. */
    private final String pendingPath;

    private TransferResults(String problem, Long runId) {
      this.success = false;
      this.message = problem;
      this.statusCode = 0;
      this.runId = runId;
      this.changes = null;
      this.pendingPath = null;
    }

    private TransferResults(Map<?, ?> reply, int statusCode) {
      this.success = Boolean.TRUE.equals(reply.get("success"));
      this.message = reply.get("message").toString();
      this.statusCode = statusCode;
      this.runId = reply.get("runId") == null ? null : ((Double) reply.get("runId")).longValue();
      this.pendingPath = reply.get("success") == null ? URI.create((String) reply.get("url")).getRawPath() : null;
      this.changes = RowChanges.of(reply);
      if (reply.get("effects") != null) {
        for (Object each : (List<?>) reply.get("effects")) effects.add((String) ((Map<?, ?>) each).get("message"));
      }
      if (!success) return;
      for (Object each : (List<?>) reply.get("tables")) {
        Map<?, ?> table = (Map<?, ?>) each;
        rows.put((String) table.get("name"), ((Double) table.get("rows")).longValue());
        changesPerTable.put((String) table.get("name"), RowChanges.of(table));
      }
      for (Object note : (List<?>) reply.get("notes")) notes.add((String) note);
    }

    /** True only when the listener said that the whole transfer is in the destination. */
    public boolean isSuccess() {
      return success;
    }

    /** Plain sentences: what was copied, or what went wrong. */
    public String getMessage() {
      return message;
    }

    /** The listener's last HTTP status, or 0 when it did not answer. */
    public int getStatusCode() {
      return statusCode;
    }

    /** The run's id in the listener's history, or null when no run is known to have started. */
    public Long getRunId() {
      return runId;
    }

    /** Rows per destination table. Empty unless the transfer succeeded. */
    public Map<String, Long> getRowsPerTable() {
      return Collections.unmodifiableMap(rows);
    }

    /** The rows of all tables that were inserted, updated and deleted. Null unless the transfer succeeded. */
    public RowChanges getChanges() {
      return changes;
    }

    /** The same per destination table. Empty unless the transfer succeeded. */
    public Map<String, RowChanges> getChangesPerTable() {
      return Collections.unmodifiableMap(changesPerTable);
    }

    /** A sentence for each thing that the run overwrote or removed. When it lacked a permission, that it would have. */
    public List<String> getEffects() {
      return Collections.unmodifiableList(effects);
    }

    /** What the copy changed or did not carry. */
    public List<String> getNotes() {
      return Collections.unmodifiableList(notes);
    }

    @Override
    public String toString() {
      return (success ? "Succeeded: " : "Failed: ") + message;
    }
  }

  /** Reads a listener's reply, since the JDK has no JSON parser. Anything else throws a RuntimeException. */
  private static final class Json {
    private static final int MAX_DEPTH = 16;

    private final String text;
    private int at;
    private int depth;

    Json(String text) {
      this.text = text;
    }

    Object value() {
      if (++depth > MAX_DEPTH) throw new IllegalArgumentException("nested too deeply");
      Object value = take('{') ? object() : take('[') ? array() : take('"') ? string() : literal();
      depth--;
      return value;
    }

    private Map<Object, Object> object() {
      Map<Object, Object> members = new LinkedHashMap<>();
      while (!take('}')) {
        if (!members.isEmpty()) expect(',');
        Object name = value();
        expect(':');
        members.put(name, value());
      }
      return members;
    }

    private List<Object> array() {
      List<Object> items = new ArrayList<>();
      while (!take(']')) {
        if (!items.isEmpty()) expect(',');
        items.add(value());
      }
      return items;
    }

    private String string() {
      StringBuilder result = new StringBuilder();
      for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
        if (next != '\\') {
          result.append(next);
        } else if (text.charAt(at) == 'u') {
          result.append((char) Integer.parseInt(text.substring(at + 1, at + 5), 16));
          at += 5;
        } else {
          result.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
        }
      }
      return result.toString();
    }

    private Object literal() {
      int start = at;
      while (",]} \t\r\n".indexOf(text.charAt(at)) < 0) at++;
      String word = text.substring(start, at);
      if (word.equals("null")) return null;
      if (word.equals("true") || word.equals("false")) return Boolean.valueOf(word);
      return Double.valueOf(word);
    }

    private boolean take(char wanted) {
      while (Character.isWhitespace(text.charAt(at))) at++;
      if (text.charAt(at) != wanted) return false;
      at++;
      return true;
    }

    private void expect(char wanted) {
      if (!take(wanted)) throw new IllegalArgumentException("expected " + wanted);
    }
  }
}
