import java.io.IOException;
import java.util.*;

/** Makes a program smaller for as long as it still fails, trying several changes in each process. */
final class Reducer {
    private static final int TRIES_AT_ONCE = 12;

    interface Judge {
        /** The names of the classes that fail. */
        List<String> failures(Batch batch) throws IOException, InterruptedException;
    }

    private record Change(Code piece, Code replacement) {}

    /** Returns false, and changes nothing, if the program does not fail without the rest of its batch. */
    static boolean reduce(Program program, Judge judge) throws IOException, InterruptedException {
        try (var alone = new Batch(Map.of("Alone", program.source("Alone")))) {
            if (judge.failures(alone).isEmpty()) return false;
        }
        var tried = new HashSet<Code>();
        for (List<Change> changes; !(changes = untried(program, tried)).isEmpty(); ) {
            for (int start = 0; start < changes.size(); start += TRIES_AT_ONCE) {
                var some = changes.subList(start, Math.min(changes.size(), start + TRIES_AT_ONCE));
                Change good = firstFailing(program, some, judge);
                if (good != null) {
                    good.piece.replacement = good.replacement;
                    some.stream().takeWhile(it -> it.piece != good.piece).forEach(it -> tried.add(it.piece));
                    break;
                }
                some.forEach(it -> tried.add(it.piece));
            }
        }
        return true;
    }

    /** For the largest pieces first: their simplest form, and the nearest pieces of their own kind within them. */
    private static List<Change> untried(Program program, Set<Code> tried) {
        var pieces = new ArrayList<>(program.pieces());
        pieces.removeIf(piece -> tried.contains(piece) || piece.simplest == null);
        pieces.sort(Comparator.comparingInt(piece -> -piece.toString().length()));
        var changes = new ArrayList<Change>();
        for (Code piece : pieces) {
            var options = new ArrayList<>(List.of(piece.simplest.get()));
            piece.pieces().skip(1).filter(inner -> inner.rule.equals(piece.rule)).limit(3).forEach(options::add);
            options.removeIf(option -> option.toString().length() >= piece.toString().length());
            options.forEach(option -> changes.add(new Change(piece, option)));
        }
        return changes;
    }

    /** Those that javac rejects, as when a variable has lost its declaration, are passed over. */
    private static Change firstFailing(Program program, List<Change> changes, Judge judge)
            throws IOException, InterruptedException {
        var sources = new LinkedHashMap<String, String>();
        var byName = new HashMap<String, Change>();
        for (Change change : changes) {
            String name = "Try" + sources.size();
            change.piece.replacement = change.replacement;
            sources.put(name, program.source(name));
            change.piece.replacement = null;
            byName.put(name, change);
        }
        try (var batch = new Batch(sources)) {
            return judge.failures(batch).stream().findFirst().map(byName::get).orElse(null);
        }
    }
}
