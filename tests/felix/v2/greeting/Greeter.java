package greeting;

/** Version 2 of the package that the clients import. */
public class Greeter {
    private static int calls;

    public static String greet(String name) {
        return "Good morning, " + name + " (call " + ++calls + " of version 2)";
    }
}
