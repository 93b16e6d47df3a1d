package boot;

public class Appended {}
