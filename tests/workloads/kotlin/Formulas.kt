// A spreadsheet: sealed types, coroutines in a sequence, delegates, inline and reified functions, and a builder.
import kotlin.properties.Delegates

sealed interface Formula {
    data class Number(val value: Double) : Formula
    data class Cell(val name: String) : Formula
    data class Operation(val operator: Operator, val left: Formula, val right: Formula) : Formula
}

enum class Operator(val sign: String, val level: Int, val apply: (Double, Double) -> Double) {
    PLUS("+", 0, Double::plus), MINUS("-", 0, Double::minus), TIMES("*", 1, Double::times), OVER("/", 1, Double::div)
}

class Parser(text: String) {
    private val tokens = ArrayDeque(Regex("""[\w.]+|\S""").findAll(text).map { it.value }.toList())

    fun formula(level: Int = 0): Formula {
        if (level > 1) return atom()
        var left = formula(level + 1)
        while (true) {
            val operator = Operator.entries.find { it.level == level && it.sign == tokens.firstOrNull() } ?: return left
            tokens.removeFirst()
            left = Formula.Operation(operator, left, formula(level + 1))
        }
    }

    private fun atom(): Formula = when (val token = tokens.removeFirst()) {
        "(" -> formula().also { check(tokens.removeFirst() == ")") }
        else -> token.toDoubleOrNull()?.let(Formula::Number) ?: Formula.Cell(token)
    }
}

fun Formula.parts(): Sequence<Formula> = sequence {
    yield(this@parts)
    if (this@parts is Formula.Operation) yieldAll(left.parts() + right.parts())
}

inline fun <reified T : Formula> Formula.count() = parts().count { it is T }

class Sheet {
    val cells = sortedMapOf<String, Formula>()
    var title by Delegates.observable("") { _, _, new -> println("== $new") }

    infix fun String.holds(text: String) = cells.put(this, Parser(text).formula())

    fun value(formula: Formula, open: Set<String> = emptySet()): Double = when (formula) {
        is Formula.Number -> formula.value
        is Formula.Operation -> with(formula) { operator.apply(value(left, open), value(right, open)) }
        is Formula.Cell -> {
            require(formula.name !in open) { "a cycle through ${open.joinToString()}" }
            value(cells.getValue(formula.name), open + formula.name)
        }
    }
}

fun main() = Sheet().run {
    title = "Costs"
    "net" holds "12 * (3 + 4.5) - 10 / 4"
    "gross" holds "net * 1.25"
    "hen" holds "egg + 1"
    "egg" holds "hen - gross"
    for ((name, formula) in cells) {
        val shown = runCatching { value(formula) }.fold(Double::toString, Throwable::message)
        println("$name = $shown, from ${formula.count<Formula.Cell>()} cells")
    }
}
