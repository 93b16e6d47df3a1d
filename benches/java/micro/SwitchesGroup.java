import java.util.*;

/** Switches, and dispatch by type. */
public class SwitchesGroup {
    static final int PUSH = 0, LOAD = 1, STORE = 2, ADD = 3, MULTIPLY = 4, XOR = 5, JUMP_IF_LESS = 6, RETURN = 7;

    @Sizes(1000)
    public static Operation stackMachine(int rounds) {
        int[] code = {
            LOAD, 1, PUSH, 31, MULTIPLY, LOAD, 0, XOR, STORE, 1,
            LOAD, 0, PUSH, 1, ADD, STORE, 0,
            LOAD, 0, PUSH, rounds, JUMP_IF_LESS, 0, LOAD, 1, RETURN,
        };
        return () -> {
            int[] stack = new int[8], variables = new int[2];
            for (int pc = 0, top = 0; ; ) {
                switch (code[pc++]) {
                    case PUSH -> stack[top++] = code[pc++];
                    case LOAD -> stack[top++] = variables[code[pc++]];
                    case STORE -> variables[code[pc++]] = stack[--top];
                    case ADD -> stack[--top - 1] += stack[top];
                    case MULTIPLY -> stack[--top - 1] *= stack[top];
                    case XOR -> stack[--top - 1] ^= stack[top];
                    case JUMP_IF_LESS -> pc = stack[top -= 2] < stack[top + 1] ? code[pc] : pc + 1;
                    case RETURN -> { return stack[top - 1]; }
                    default -> throw new IllegalStateException("no instruction at " + (pc - 1));
                }
            }
        };
    }

    enum Access { READ, WRITE, DELETE, OTHER }

    static Access accessOf(String verb) {
        return switch (verb) {
            case "GET", "HEAD", "OPTIONS" -> Access.READ;
            case "POST", "PUT", "PATCH" -> Access.WRITE;
            case "DELETE" -> Access.DELETE;
            default -> Access.OTHER;
        };
    }

    @Sizes(1000)
    public static Operation stringsAndEnums(int count) {
        String[] verbs = "GET GET GET HEAD OPTIONS POST PUT PATCH DELETE TRACE".split(" ");
        List<String> requests = Arrays.stream(Inputs.ints(count, verbs.length)).mapToObj(i -> verbs[i]).toList();
        return () -> {
            long cost = 0;
            for (String verb : requests) {
                switch (accessOf(verb)) {
                    case READ -> cost += 1;
                    case WRITE -> cost += 5 + verb.length();
                    case DELETE -> cost += cost / 100;
                    case OTHER -> cost--;
                }
            }
            return cost;
        };
    }

    sealed interface Expression {}
    record Literal(int value) implements Expression {}
    record Negation(Expression operand) implements Expression {}
    record Sum(Expression left, Expression right) implements Expression {}
    record Product(Expression left, Expression right) implements Expression {}

    static Expression expression(Random random, int depth) {
        if (depth == 0) return new Literal(random.nextInt(100));
        return switch (random.nextInt(5)) {
            case 0 -> new Negation(expression(random, depth - 1));
            case 1, 2 -> new Sum(expression(random, depth - 1), expression(random, depth - 1));
            default -> new Product(expression(random, depth - 1), expression(random, depth - 1));
        };
    }

    static long evaluate(Expression expression) {
        if (expression instanceof Literal literal) return literal.value();
        if (expression instanceof Negation negation) return -evaluate(negation.operand());
        if (expression instanceof Sum sum) return evaluate(sum.left()) + evaluate(sum.right());
        Product product = (Product) expression;
        return evaluate(product.left()) * evaluate(product.right()) % 1_000_003;
    }

    @Sizes(11)
    public static Operation typePatterns(int depth) {
        Expression tree = expression(new Random(1), depth);
        return () -> evaluate(tree);
    }
}
