package app;

class Version {
    static String name() { return "versioned"; }
}
