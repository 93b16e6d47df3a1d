import java.util.*;

/** Expands rules at random, for one generated method. */
final class Expander {
    /** Beyond this many pieces, every rule that can nest takes its simplest form. */
    private static final int MAX_PIECES = 700;
    private static final double OMITTED_SHARE = 0.35;
    /** About how many turns a loop has that does not run up to `n`. */
    private static final int FEW_TURNS = 4;

    /** What is in force at a hole, innermost first: a binding to a piece or a rule's name, or an enclosing rule. */
    private record Scope(Scope outer, String name, Object binding, long runs) {
        Scope with(String name, Object binding) {
            return new Scope(this, name, binding, runs);
        }

        Object find(String wanted) {
            return name.equals(wanted) ? binding : outer == null ? null : outer.find(wanted);
        }

        int nesting(String rule) {
            return (name.equals(rule) ? 1 : 0) + (outer == null ? 0 : outer.nesting(rule));
        }
    }

    private final Grammar grammar;
    private final SplittableRandom random;
    private final int size;
    private final Set<Grammar.Form> omitted = Collections.newSetFromMap(new IdentityHashMap<>());
    private Scope top = new Scope(null, "", null, 1);
    private int pieces, names;
    private long turns;

    /** `size` is the usual value of `n`. */
    Expander(Grammar grammar, SplittableRandom random, int size) {
        this.grammar = grammar;
        this.random = random;
        this.size = size;
        for (Grammar.Rule rule : grammar.rules().values()) {
            rule.forms().stream().skip(1).filter(form -> random.nextDouble() < OMITTED_SHARE).forEach(omitted::add);
        }
    }

    void bind(String name, String rule) {
        top = top.with(name, expand(rule));
    }

    Code expand(String rule) {
        pieces = 0;
        return expand(rule, top, false);
    }

    /** About how many turns the loops so far take in one call. */
    long turns() {
        return turns;
    }

    private Code expand(String name, Scope outer, boolean isSimplest) {
        Object bound = outer.find(name);
        if (bound instanceof Code shared) return shared;
        if (bound instanceof String rule) return expand(rule, outer, isSimplest);
        if (name.equals("fresh")) {
            var identifier = new Code(name, null);
            identifier.parts.add("v" + ++names);
            return identifier;
        }

        pieces++;
        Scope scope = outer.with(name, null);
        if (name.equals("turn")) {
            long runs = outer.runs * (outer.find("N").toString().equals("n") ? size : FEW_TURNS);
            scope = new Scope(outer, name, null, runs);
            turns += runs;
        }
        Grammar.Rule rule = grammar.rule(name);
        boolean mustEnd = rule.limit() > 1 && (pieces > MAX_PIECES || outer.nesting(name) >= rule.limit());
        var code = new Code(name, () -> expand(name, outer, true));
        for (Object part : (isSimplest || mustEnd ? rule.forms().get(0) : choose(rule.forms())).parts()) {
            if (!(part instanceof Grammar.Hole hole)) code.parts.add(part);
            else if (hole.rule() == null) code.parts.add(expand(hole.name(), scope, isSimplest));
            else if (hole.isShared()) scope = scope.with(hole.name(), expand(hole.rule(), scope, isSimplest));
            else scope = scope.with(hole.name(), hole.rule());
        }
        return code;
    }

    private Grammar.Form choose(List<Grammar.Form> forms) {
        int total = forms.stream().mapToInt(this::weight).sum();
        int left = total == 0 ? 0 : random.nextInt(total);
        for (Grammar.Form form : forms) {
            if ((left -= weight(form)) < 0) return form;
        }
        return forms.get(0);
    }

    private int weight(Grammar.Form form) {
        return omitted.contains(form) ? 0 : form.weight();
    }
}
