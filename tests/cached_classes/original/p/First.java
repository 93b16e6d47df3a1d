package p;

public class First extends Base {}
