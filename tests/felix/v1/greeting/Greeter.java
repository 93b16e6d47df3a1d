package greeting;

/** Version 1 of the package that the clients import. */
public class Greeter {
    private static int calls;

    public static String greet(String name) {
        return "Hello, " + name + " (call " + ++calls + " of version 1)";
    }
}
