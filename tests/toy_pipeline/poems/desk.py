from fastapi import APIRouter, Request

from flows.desk.desk import TheDesk
from flows.desk.part import DeskPart
from flows.desk.rendering import page
from poems.counting import COUNTED, EMPTY_POEM

router = APIRouter()


@router.get("/poems")
def show_poems(request: Request, desk: TheDesk):
    with desk.database.reading() as transaction:
        total = transaction.connection.exec_driver_sql("SELECT total FROM poem_lines").scalar()
    return page(request, "poems.html", total=total)


class PoemDesk(DeskPart):
    title, path = "Poems", "/poems"
    routers = (router,)
    failures = {COUNTED: ("poem", "not counted")}
    codes = {EMPTY_POEM.code: "no lines"}
