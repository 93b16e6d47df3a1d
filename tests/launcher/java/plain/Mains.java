/** Right and wrong forms of {@code main}. Which are right depends on the release. */
public class Mains {
    public static class Instance {
        Instance() { System.out.println("constructed"); }
        void main(String[] arguments) { System.out.println("instance " + arguments.length); }
    }
    public static class NoArguments { static void main() { System.out.println("static"); } }
    public static class Both {
        public void main() { System.out.println("without"); }
        public void main(String[] arguments) { System.out.println("with"); }
    }
    public static class Inherited extends Instance {}
    interface WithMain { default void main() { System.out.println("default"); } }
    public static class Defaulted implements WithMain {}

    public static class Private { private static void main(String[] arguments) {} }
    public static class NoConstructor { NoConstructor(int x) {} public void main(String[] arguments) {} }
    public static class ReturnsInt { public static int main(String[] arguments) { return 0; } }
    public static class FailsToInitialize {
        static { System.out.println("initialising"); Integer.parseInt("x"); }
        public static void main(String[] arguments) {}
    }
}
