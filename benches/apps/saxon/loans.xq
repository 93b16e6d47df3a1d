xquery version "3.1";
declare namespace map = "http://www.w3.org/2005/xpath-functions/map";

declare function local:pick($n as xs:integer, $range as xs:integer) as xs:integer {
    ($n * 7919 + $n idiv 13) mod $range
};

let $subjects := tokenize("history poetry physics travel cookery music", " ")
let $library := <library>{
    for $n in 1 to 400
    return <book id="b{$n}" subject="{$subjects[local:pick($n, 6) + 1]}">Volume {format-integer($n, "I")}</book>,
    for $n in 1 to 6000
    return <loan book="b{local:pick($n, 400) + 1}" days="{local:pick($n, 28) + 1}"
                 from="{xs:date("2020-01-01") + local:pick($n, 700) * xs:dayTimeDuration("P1D")}"/>
}</library>
let $books := map:merge(for $book in $library/book return map { string($book/@id): $book })
return <report>{
    for $loan in $library/loan
    let $book := $books(string($loan/@book))
    group by $subject := string($book/@subject), $month := format-date($loan/@from, "[Y]-[M01]")
    order by $month, $subject
    return <month of="{$month}" subject="{upper-case($subject)}" loans="{count($loan)}"
                  days="{format-number(avg($loan/@days), "0.00")}">{
        max($book ! replace(., "^Volume\s+(\w+)$", "$1"))
    }</month>
}</report>
