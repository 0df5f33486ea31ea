#include "proto/eligibility.h"

#include "common/base/alloc.h"
#include "samples.h"

Test(eligibility, the_claim_or_one_of_its_elements_must_be_exactly_one_of_the_values) {
    struct sale *sale =
        sample_sale("{'currency':'CNY','items':[{'sku':'shoe','price':9,'stock':5}],"
                    "'eligible':{'claim':'level','any_of':['gold','2',7,true,9007199254740990]}}");
    const struct {
        const char *claims;
        bool is_admitted;
    } cases[] = {
        {"{'level':'gold'}", true},
        {"{'level':7.0}", true},
        {"{'level':true}", true},
        {"{'level':9007199254740990}", true},
        {"{'level':['silver',null,'gold']}", true},
        {"{'level':'Gold'}", false},
        {"{'level':'gold '}", false},
        {"{'level':'7'}", false},
        {"{'level':2}", false},
        {"{'level':1}", false},
        {"{'level':'true'}", false},
        {"{'level':false}", false},
        {"{'level':9007199254740991}", false},
        {"{'level':null}", false},
        {"{'level':[]}", false},
        {"{'level':[['gold']]}", false},
        {"{'level':{'name':'gold'}}", false},
        {"{'Level':'gold'}", false},
        {"{'user':{'level':'gold'}}", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        cJSON *claims = json_parse(json(cases[i].claims), &error);
        cr_assert_not_null(claims, "%s", error.text);
        cr_expect_eq(eligibility_admits(&sale->eligible, claims), cases[i].is_admitted, "%s",
                     cases[i].claims);
        cJSON_Delete(claims);
    }
    cr_expect_not(eligibility_admits(&sale->eligible, NULL));
    sale_free(sale);
}
