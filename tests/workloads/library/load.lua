-- The requests that wrk sends: of ten, seven read a book, two search, and one writes a value that is already there.
local requests, sent = {}, 0

function init()
    for book = 100, 199 do
        local request = wrk.format("GET", "/books/" .. book)
        if book % 10 == 0 then
            request = wrk.format("PUT", "/books/" .. book .. "/pages", { ["Content-Type"] = "application/json" }, tostring(100 + book))
        elseif book % 5 == 1 then
            request = wrk.format("GET", "/books?author=Author%20" .. book % 20)
        end
        table.insert(requests, request)
    end
end

function request()
    sent = sent + 1
    return requests[sent % #requests + 1]
end
